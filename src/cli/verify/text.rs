//! A verification for a person to read.

use super::Audit;
use crate::cli::console::harmless;
use crate::cli::text::{Fact, columns, counted, listing, rounded, upper_bound};
use crate::verification::{Feasibility, Proof, Shortfall, Violation};

const SHOWN_ROWS: usize = 5;

impl Audit<'_> {
    pub(super) fn text(&self) -> String {
        let source = if self.is_libsvm { ", by LIBSVM" } else { "" };
        let facts = listing(&[self.statement.facts(), self.figures()].concat());
        let mut paragraphs =
            vec![format!("{}{source}\n\n{facts}{}", self.statement.heading(), self.worst_rows()), self.verdict()];
        paragraphs.extend(self.found.proof.map(|proof| format!("\n{}", self.proved(proof))));
        paragraphs.join("\n")
    }

    fn figures(&self) -> Vec<Fact> {
        let certificate = &self.found.certificate;
        vec![
            ("objective", rounded(certificate.objective(), 9)),
            ("dual objective", rounded(certificate.dual_objective(), 9)),
            ("duality gap", format!("{:.1e}", certificate.gap())),
            ("error of h", format!("at most {} on the training rows", upper_bound(certificate.error_bound()))),
            ("coefficients", describe(self.found.feasibility)),
            ("fixed-point residual", format!("{:.1e}", self.found.fixed_point_residual)),
        ]
    }

    fn worst_rows(&self) -> String {
        let loaded = self.statement.loaded;
        let has_contests = self.statement.model.machines().len() > 1;
        let cells = |row: &Violation| {
            let y = loaded.problem.y()[row.row];
            let mut cells = vec![self.line_of(row).to_string(), loaded.label(y).unwrap_or_else(|| rounded(y, 6))];
            cells.extend(self.classes_of(row).filter(|_| has_contests).map(|classes| classes.join(" against ")));
            cells.extend([rounded(row.fitted, 6), rounded(row.coefficient, 6), format!("{:.1e}", row.gap)]);
            cells
        };
        let header = ["line", "target", "contest", "f(x)", "coefficient", "part of the gap"];
        let mut rows =
            vec![header.into_iter().filter(|&name| has_contests || name != "contest").map(String::from).collect()];
        rows.extend(self.found.worst_rows.iter().take(SHOWN_ROWS).map(cells));
        if rows.len() == 1 {
            String::new()
        } else {
            format!("\nThe rows that violate optimality most\n{}", columns(&rows))
        }
    }

    fn verdict(&self) -> String {
        let certificate = &self.found.certificate;
        let (gap, tol) = (format!("{:.1e}", certificate.relative_gap()), rounded(certificate.tol(), 6));
        let Some(shortfall) = &self.found.shortfall else {
            let borrowed =
                "\nThe model's own coefficients show less, so the dual objective comes from solving the problem.";
            let borrowed = if self.found.has_borrowed_bound { borrowed } else { "" };
            return format!(
                "Certified optimal: the relative duality gap is {gap}, within the tolerance {tol}.{borrowed}"
            );
        };
        let mut lines = vec![format!("NOT CERTIFIED: the relative duality gap is {gap}, above the tolerance {tol}.")];
        lines.extend(self.comparison(shortfall));
        lines.extend(
            shortfall.causes.iter().map(|cause| format!("A likely cause is {}.", harmless(&self.describe(cause)))),
        );
        lines.join("\n")
    }

    fn comparison(&self, shortfall: &Shortfall) -> Vec<String> {
        let Shortfall { optimum, stopped, excess, changed_predictions, largest_change, .. } = shortfall;
        let [low, high] = [optimum.dual_objective(), optimum.objective()].map(|value| rounded(value, 7));
        let distance = match excess / optimum.objective() {
            _ if *excess <= 0.0 => "no better model was found".to_owned(),
            ratio if !ratio.is_finite() => format!("this model's objective is {} above it", rounded(*excess, 3)),
            ratio if ratio >= 1.0 => format!("this model's objective is {} times that", rounded(1.0 + ratio, 3)),
            ratio => format!("this model's objective is {}% above it", rounded(100.0 * ratio, 2)),
        };
        let (found, better) = match stopped {
            None => (format!("The optimum is {high}, and {distance}."), "The optimum"),
            Some(why) => (
                format!("The optimum is at least {low}. The best found before {why} is {high}, and {distance}."),
                "That fit",
            ),
        };
        let by = if self.statement.loaded.problem.formulation().classes.is_some() {
            ""
        } else {
            " by over 0.1% of the target's spread"
        };
        let predictions = counted(self.statement.n_rows(), "training prediction");
        vec![
            found,
            format!(
                "{better} changes {changed_predictions} of {predictions}{by}, and moves f by up to {}.",
                rounded(*largest_change, 2)
            ),
        ]
    }

    fn proved(&self, Proof { optimum, relative_gap, .. }: Proof) -> String {
        let verdict = match self.found.is_proved() {
            Some(true) => "within the tolerance".to_owned(),
            _ => "which does NOT PROVE it to be within the tolerance".to_owned(),
        };
        let premise = if self.statement.model.formulation().is_precomputed() {
            " if the kernel matrix is positive semidefinite"
        } else {
            ""
        };
        format!(
            "Proved{premise}: the optimum's objective lies in [{:?}, {:?}].\n\
             This model's relative distance from it is at most {}, {verdict}.",
            optimum.low,
            optimum.high,
            upper_bound(relative_gap),
        )
    }
}

fn describe(found: Feasibility) -> String {
    let mut faults = Vec::new();
    let unmatched = found.unmatched_support_vectors;
    faults.extend((unmatched > 0).then(|| format!("{} not in the data", counted(unmatched, "support vector"))));
    faults.extend((found.outside_box > 0).then(|| format!("{} out of bounds", found.outside_box)));
    faults.extend((!found.balanced).then(|| "not balanced".to_owned()));
    let repair = format!("; repaired for the dual bound by {:.1e} of their size", found.repair);
    match found.feasible {
        true => "feasible".into(),
        false => format!("infeasible ({}){}", faults.join(", "), if found.repair > 0.0 { &repair } else { "" }),
    }
}
