"""The per-gene model, its priors, and the engines that give its marginal likelihoods."""
