# R's answers to the cases of generate.py: a JSON object per line, in and out.
suppressMessages(for (p in c("jsonlite", "car", "emmeans", "rsm", "lmerTest"))
  library(p, character.only = TRUE))
# Sum-to-zero coding in which the first level is -1, so that an effect is high minus low.
contr.low <- function(n, ...) rbind(-1, diag((if (length(n) > 1) length(n) else n) - 1))
options(contrasts = c("contr.low", "contr.poly"))
emm_options(msg.interaction = FALSE, lmer.df = "satterthwaite")

effect <- function(b, se, df) {
  half <- qt(0.975, df) * se
  list(effect = 2 * b, se = 2 * se, ci_low = 2 * (b - half), ci_high = 2 * (b + half),
       p_value = 2 * pt(-abs(b / se), df))
}

marginal <- function(fit, data, factors) {
  many <- Filter(function(name) nlevels(data[[name]]) > 2, factors)
  sapply(many, simplify = FALSE, function(name) {
    grid <- emmeans(fit, name)
    means <- summary(grid)
    gaps <- summary(pairs(grid, adjust = "tukey"))
    # qtukey() is good to four digits only.
    half <- gaps$SE * sapply(gaps$df, function(df) uniroot(
      function(t) ptukey(sqrt(2) * t, nrow(means), df) - 0.95, c(1, 50), tol = 1e-10)$root)
    list(means = cbind(means$emmean, means$lower.CL, means$upper.CL),
         pairs = cbind(-gaps$estimate, -gaps$estimate + half, gaps$p.value))
  })
}

fixed <- function(data, o) {
  order <- if (is.null(o$order)) length(o$factors) else o$order
  rhs <- paste0("(", paste(o$factors, collapse = "+"), ")", if (order > 1) paste0("^", order))
  fit <- lm(reformulate(c(o$block, rhs), "y"), data)
  kept <- labels(terms(fit))[unique(fit$assign[!is.na(coef(fit))])]  # drops aliased terms
  fit <- lm(reformulate(kept, "y"), data)
  table <- Anova(fit, type = 3)
  b <- coef(summary(fit))
  terms <- sapply(labels(terms(fit)), simplify = FALSE, function(term) {
    row <- as.list(setNames(unlist(table[term, c(1, 2, 4)]), c("sum_sq", "df", "p_value")))
    i <- which(fit$assign == match(term, labels(terms(fit))))
    if (row$df > 1 || term == "block") row
    else c(row[1:2], effect(b[i, 1], b[i, 2], fit$df.residual))
  })
  list(terms = terms, mean = c(b[1, 1], confint(fit)[1, ]), r_squared = summary(fit)$r.squared,
       levels = marginal(fit, data, o$factors))
}

surface <- function(data, o) {
  second <- sprintf("SO(%s)", paste(o$factors, collapse = ","))
  fit <- rsm(reformulate(c("block", second), "y"), data)
  summary <- suppressMessages(summary(fit, threshold = 0))
  b <- coef(summary)[-(1:2), ]
  shape <- canonical(fit, threshold = 0)
  list(terms = sapply(rownames(b), simplify = FALSE,
                      function(term) effect(b[term, 1], b[term, 2], fit$df.residual)),
       stationary = shape$xs, eigenvalues = shape$eigen$values,
       lack_of_fit = summary$lof["Lack of fit", "Pr(>F)"])
}

random <- function(data, o) {
  parts <- c("split", if (o$random_order > 0) paste0("split:", o$factors))
  control <- lmerControl(optCtrl = list(xtol_abs = 1e-12, ftol_abs = 1e-14, xtol_rel = 1e-10))
  model <- reformulate(c("A*B", sprintf("(1|%s)", parts)), "y")
  fit <- suppressMessages(eval(bquote(lmer(.(model), .(data), control = .(control)))))
  b <- coef(summary(fit))
  assign <- attr(model.matrix(fit), "assign")
  names <- c("A", "B", "A:B")
  terms <- sapply(names, simplify = FALSE, function(term) {
    i <- which(assign == match(term, names))
    if (length(i) == 1) effect(b[i, 1], b[i, 2], b[i, "df"])
    else list(p_value = contest(fit, diag(nrow(b))[i, ])[["Pr(>F)"]])
  })
  variances <- as.data.frame(VarCorr(fit))
  list(terms = terms, components = as.list(setNames(variances$vcov, tolower(variances$grp))),
       levels = marginal(fit, data, o$factors))
}

welch <- function(data, o) {
  test <- t.test(data$y[data$A == 1], data$y[data$A == 0])
  list(terms = list(A = list(
    effect = -diff(test$estimate)[[1]], se = test$stderr, error_df = test$parameter[[1]],
    ci_low = test$conf.int[1], ci_high = test$conf.int[2], p_value = test$p.value)))
}

for (line in readLines(file("stdin"), warn = FALSE)) {
  case <- fromJSON(line)
  data <- as.data.frame(case$data)
  numeric <- c("y", if (case$kind == "surface") case$options$factors)
  for (name in setdiff(names(data), numeric)) data[[name]] <- factor(data[[name]])
  answer <- switch(case$kind, surface = surface, random_factor = random, welch = welch, fixed)
  result <- c(answer(data, case$options), version = as.character(getRversion()))
  cat(toJSON(result, auto_unbox = TRUE, digits = I(10)), "\n")
}
