# Rscript peers.R METHOD REPEATS FOLDER...
# Runs a peer's documented pipeline on each folder's counts.tsv and samples.tsv, testing `group`. A `subject` column is
# a block. Writes METHOD.tsv there, and prints the best time of the repeats and the peak memory in megabytes.
arguments <- commandArgs(TRUE)
method <- arguments[1]
suppressMessages(library(switch(method, DESeq2 = "DESeq2", glmmTMB = "glmmTMB", "edgeR"), character.only = TRUE))

analyse <- function(counts, samples, mixed) {
  fixed <- if (is.null(samples$subject) || method == "voomLmFit") ~group else ~ subject + group
  if (method == "DESeq2") {
    table <- results(DESeq(DESeqDataSetFromMatrix(counts, samples, fixed), quiet = TRUE), alpha = 0.05)
    return(data.frame(qvalue = table$padj, log2_fc = table$log2FoldChange))
  }
  if (method == "glmmTMB") {
    samples$depth <- log(samples$library_size)
    samples$each <- factor(seq_len(nrow(samples)))
    if (!is.null(samples$day)) samples$day <- numFactor(samples$day)
    formula <- as.formula(paste("y", sub("ar1\\(day\\|", "ou(day + 0|", mixed), "+ (1|each) + offset(depth)"))
    rows <- apply(counts, 1, function(y) tryCatch({
      fit <- suppressWarnings(glmmTMB(formula, cbind(samples, y = y), family = poisson))
      tail(summary(fit)$coefficients$cond, 1)[c(4, 1)]
    }, error = function(failure) c(NA, NA)))
    return(data.frame(qvalue = p.adjust(rows[1, ], "BH"), log2_fc = rows[2, ] / log(2)))
  }
  design <- model.matrix(fixed, samples)
  y <- calcNormFactors(DGEList(counts))
  if (method == "edgeR") {
    table <- glmQLFTest(glmQLFit(estimateDisp(y, design), design, robust = TRUE))$table
    return(data.frame(qvalue = p.adjust(table$PValue, "BH"), log2_fc = table$logFC))
  }
  tested <- ncol(design)
  if (method == "sva") {  # voom with sva's surrogate variables, where it finds any
    set.seed(1)
    scaled <- cpm(y) * mean(y$samples$lib.size) / 1e6
    capture.output(found <- try(sva::svaseq(scaled, design, design[, -tested, drop = FALSE]), silent = TRUE))
    if (is.list(found) && found$n.sv) design <- cbind(design, found$sv)
  }
  fit <- if (method == "voomLmFit") voomLmFit(y, design, block = samples$subject) else lmFit(voom(y, design), design)
  table <- topTable(eBayes(fit), tested, Inf, sort.by = "none")
  data.frame(qvalue = table$adj.P.Val, log2_fc = table$logFC)
}

for (folder in arguments[-(1:2)]) {
  counts <- as.matrix(read.delim(file.path(folder, "counts.tsv"), row.names = 1))
  samples <- read.delim(file.path(folder, "samples.tsv"), stringsAsFactors = TRUE)
  rownames(samples) <- colnames(counts)
  mixed <- readLines(file.path(folder, "design.txt"))
  seconds <- Inf
  for (again in seq_len(as.integer(arguments[2]))) {
    seconds <- min(seconds, system.time(table <- suppressMessages(analyse(counts, samples, mixed)))[["elapsed"]])
    if (seconds > 5) break
  }
  write.table(table, file.path(folder, paste0(method, ".tsv")), sep = "\t", row.names = FALSE)
}
peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
cat(seconds, as.numeric(gsub("\\D", "", peak)) / 1024, "\n")
