"""The neural networks, their training and their weights. Only this part imports torch."""
