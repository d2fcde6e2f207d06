"""Problems with known answers, and the training of networks on them."""
