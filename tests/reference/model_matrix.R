# Generated formulas and the models that R and lme4 make of them. Run from this folder: Rscript model_matrix.R
# A space is stored as its dimension and the squared lengths of three random vectors' projections onto it.
library(splines)
set.seed(1)
center <- function(x) x - mean(x)

n <- 120
group <- sample(rep(1:7, length.out = n)) # the first is a control that both arms share
samples <- data.frame(
  a = sample(c("u", "v"), n, TRUE), b = sample(c("p", "q", "r"), n, TRUE), sick = sample(c(TRUE, FALSE), n, TRUE),
  dose = sample(c(5, 20), n, TRUE), x = round(runif(n, 1, 9), 2), z = round(rnorm(n, 3), 2),
  arm = c("none", rep(c("sham", "injury"), 3))[group], day = c(0, 1, 1, 3, 3, 7, 7)[group],
  site = rep(c("north", "south", "east"), each = n / 3), patient = rep(sprintf("p%d", 1:4), each = n / 12),
  probe1 = round(rnorm(n), 3), probe2 = round(rnorm(n), 3), probe3 = round(rnorm(n), 3)
)
probes <- as.matrix(samples[c("probe1", "probe2", "probe3")])
reversed <- transform(samples, a = factor(a, c("v", "u")), b = factor(b, c("r", "q", "p")), sick = !sick,
                      arm = factor(arm, c("sham", "none", "injury")))

space <- function(matrix, probes) {
  parts <- svd(sweep(matrix, 2, sqrt(colSums(matrix^2)) + 1e-30, "/"))
  basis <- parts$u[, parts$d > 1e-9, drop = FALSE]
  c(rank = ncol(basis), signif(colSums(crossprod(basis, probes)^2), 10))
}

curves <- c(
  "x", "x", "I(x^2)", "log(x)", "log(x + 1, 2)", "sqrt(x)", "scale(x)", "center(x)", "I(scale(x)^2)", "I(center(x)**3)",
  "scale(log2(x))", "scale(x, center = FALSE)", "exp(scale(x, scale = FALSE) / 4)", "I(2 * x - 3)", "I(-x^2 + 1/x)",
  "poly(x, 2)", "poly(x, degree = 2, raw = TRUE)", "ns(x, df = 3)", "splines::ns(x, 2)", "ns(x, knots = c(3, 6))",
  "bs(x, df = 4)", "bs(x, knots = 5, degree = 1)", "sin(2 * pi * x / 24)", "abs(x - 5)"
)
grow <- function(leaves, depth) {
  if (depth == 0 || runif(1) < 0.15) return(sample(leaves, 1))
  operator <- sample(c("+", "+", "+", "*", "*", ":", ":", "/", "%in%", "-", "^"), 1)
  if (operator == "^") return(sprintf("(%s)^%d", paste(sample(leaves, 3), collapse = " + "), sample(2:3, 1)))
  sides <- replicate(2, sprintf(sample(c("%s", "(%s)"), 1), grow(leaves, depth - 1)))
  paste(sides[1], operator, sides[2])
}
generate <- function() {
  leaves <- if (runif(1) < 0.2) c("arm", "factor(day)", "a", "z") else c("a", "b", "sick", "dose", "z", sample(curves, 1))
  ends <- c("~ %s", "~ 0 + %s", "~ %s - 1", "~ -1 + %s", "~ 0 + %s + 1", "~ %s - 0")
  sprintf(sample(ends, 1, prob = c(14, 2, 2, 1, 0.5, 0.5)), grow(leaves, sample(1:3, 1, prob = c(1, 3, 2))))
}
formulas <- unique(c(
  paste("~", curves), paste("~ b +", curves, ": a"), paste("~ z *", curves), "~ b %in% a", "~ (a + b) / z", "~ (1 + a):b",
  "~ a:x + a:b", "~ arm * factor(day)", "~ arm + factor(day)", "~ day + arm:day", replicate(500, generate())
))
rows <- lapply(formulas, function(text) {
  matrix <- tryCatch(model.matrix(as.formula(text), samples), error = function(e) NULL)
  if (is.null(matrix) || ncol(matrix) == 0 || ncol(matrix) > 60) return(NULL)
  found <- space(matrix, probes)
  other <- model.matrix(as.formula(gsub("factor(day)", "factor(-day)", text, fixed = TRUE)), reversed)
  data.frame(
    formula = text, t(found), has_constant = space(cbind(1, matrix), probes)[[1]] == found[[1]],
    needs_reference = space(cbind(other, matrix), probes)[[1]] > found[[1]]
  )
})
write.table(samples, "model_matrix_samples.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
write.table(do.call(rbind, rows), "model_matrix_fixed.tsv", sep = "\t", quote = FALSE, row.names = FALSE)

# Random terms stand for the space of covariance matrices that their variances and covariances span.
effects <- c(
  "1", "x", "1 + x", "0 + x", "x - 1", "a", "0 + a", "b", "0 + b", "dose", "0 + dose", "sick", "scale(x)", "0 + center(x)",
  "x + z", "0 + x + z", "a + x", "0 + x + a", "0 + a:x", "x:z", "poly(x, 2)", "0 + poly(x, 2)", "log(x)"
)
bars <- c(
  sprintf("(%s | site:patient)", effects), sprintf("(%s || patient)", effects[-1]), "(1 | site/patient)",
  "(1 | site/patient/a)", "(x | site/patient)", "(x || site/patient)", "(1 | site) + (0 + x | patient)",
  "(1 | patient) + (0 + a | patient)", "(1 | patient) + (x | patient)", "(1 | patient) + (1 | patient:dose)"
)
squares <- apply(probes, 2, tcrossprod)
rows <- lapply(bars, function(text) {
  parsed <- lme4::lFormula(as.formula(paste("probe1 ~", text)), samples)$reTrms
  parts <- NULL
  for (i in seq_along(parsed$Ztlist)) {
    k <- length(parsed$cnms[[i]])
    effect <- function(j) as.matrix(parsed$Ztlist[[i]])[seq(j, nrow(parsed$Ztlist[[i]]), k), ]
    for (s in 1:k) for (t in s:k) parts <- cbind(parts, c(crossprod(effect(s), effect(t)) + crossprod(effect(t), effect(s))))
  }
  data.frame(formula = paste("~", text), t(space(parts, squares)))
})
write.table(do.call(rbind, rows), "model_matrix_random.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
