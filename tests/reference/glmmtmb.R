# Made-up genes and their REML fits by glmmTMB. Run from this folder: Rscript glmmtmb.R
# Poisson with an effect for each observation is the Poisson log-normal model.
library(glmmTMB)
set.seed(1)

# Twelve subjects in two groups and four sites, each seen on six days; eight batches cross the subjects.
samples <- expand.grid(day = 1:6, subject = sprintf("s%02d", 1:12))
number <- as.integer(samples$subject)
samples$group <- c("a", "b")[1 + number %% 2]
samples$site <- paste0("c", 1 + (number - 1) %/% 3)
samples$batch <- paste0("b", sample(rep(1:8, 9)))
samples$dose <- round(rnorm(72), 2)
samples$size_factor <- round(exp(rnorm(72, 0, 0.3)), 3)
samples$phase <- c("early", "late")[1 + (samples$day > 3)]
samples <- samples[-c(3, 10, 11, 40, 65), ] # missed visits
n <- nrow(samples)
data <- transform(samples, sample = factor(seq_len(n)), visit = factor(day), scaled = (dose - mean(dose)) / sd(dose))

by_level <- function(column, sd) rnorm(nlevels(factor(column)), 0, sd)[factor(column)]
series <- function(sd, rho) {
  covariance <- outer(data$subject, data$subject, "==") * rho^abs(outer(data$day, data$day, "-"))
  sd * drop(rnorm(n) %*% chol(covariance))
}
together <- function(columns, sd, correlation) {
  covariance <- outer(sd, sd) * (correlation + diag(1 - correlation, length(sd)))
  rowSums(columns * (matrix(rnorm(12 * length(sd)), 12) %*% chol(covariance))[data$subject, ])
}
cases <- list(
  noise = list("", function() 0),
  intercept = list("+ (1|subject)", function() by_level(data$subject, 0.5)),
  crossed = list("+ (1|subject) + (1|batch)", function() by_level(data$subject, 0.5) + by_level(data$batch, 0.4)),
  nested = list("+ (1|site) + (1|subject)", function() by_level(data$site, 0.8) + by_level(data$subject, 0.4)),
  slope = list(
    "+ (1|subject) + (0 + scaled|subject)",
    function() by_level(data$subject, 0.5) + data$scaled * by_level(data$subject, 0.4)
  ),
  ar1 = list("+ ar1(0 + visit|subject)", function() series(0.7, 0.75)),
  correlated = list("+ (1 + day|subject)", function() together(cbind(1, data$day), c(0.6, 0.2), -0.5)),
  by_phase = list("+ (0 + phase|subject)", function() together(model.matrix(~ 0 + phase, data), c(0.4, 0.9), 0.6)),
  three = list("+ (1 + day + dose|subject)", function() together(cbind(1, data$day, data$dose), c(0.9, 0.3, 0.5), 0.3)),
  uncentred = list("+ (1|subject) + (0 + day|subject)", function() together(cbind(1, data$day), c(0.6, 0.2), 0))
)

fits <- NULL
for (case in names(cases)) for (depth in c(8, 300)) {
  gene <- paste0(case, "_", depth)
  effects <- 0.6 * (data$group == "b") + 0.3 * data$dose + cases[[case]][[2]]() + rnorm(n, 0, 0.35)
  samples[[gene]] <- data$y <- rpois(n, depth * data$size_factor * exp(effects))
  formula <- paste("y ~ group + dose + offset(log(size_factor)) + (1|sample)", cases[[case]][[1]])
  fit <- glmmTMB(as.formula(formula), data, family = poisson, REML = TRUE)
  terms <- VarCorr(fit)$cond
  variances <- c(sapply(terms, function(term) term[1, 1]), NA, NA)
  # vcov() adds the uncertainty of the variances. These errors hold the variances at their estimates, as lme4's do.
  inner <- fit$obj$env
  hessian <- as.matrix(inner$spHess(fit$fit$parfull, random = TRUE))
  errors <- sqrt(diag(solve(hessian)))[names(inner$par[inner$random]) == "beta"]
  fits <- rbind(fits, data.frame(
    gene, case, noise = variances[1], first = variances[2], second = variances[3],
    rho = if (case == "ar1") attr(terms[[2]], "correlation")[1, 2] else NA,
    covariance = paste(if (length(terms) > 1 && case != "ar1") signif(c(as.matrix(Matrix::bdiag(terms[-1]))), 7), collapse = ","),
    group = fixef(fit)$cond[2], group_se = errors[2], dose = fixef(fit)$cond[3], dose_se = errors[3],
    log_likelihood = as.numeric(logLik(fit)), version = as.character(packageVersion("glmmTMB"))
  ))
}
write.table(samples, "glmmtmb_samples.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
write.table(format(fits, digits = 7, trim = TRUE), "glmmtmb_fits.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
