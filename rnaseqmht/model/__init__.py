"""The per-gene model, and the engines that give its marginal likelihoods."""
