//! A verification as JSON.

use serde_json::{Value, json};

use super::Audit;
use crate::io::Record;
use crate::verification::{Cause, Proof, Shortfall, Violation};

impl Audit<'_> {
    pub(super) fn json(&self) -> Value {
        let found = &self.found;
        let shortfall = found.shortfall.as_ref();
        let mut object =
            self.statement.json(&Record::of(&found.certificate, shortfall.and_then(|short| short.stopped)));
        object["format"] = json!(if self.is_libsvm { "libsvm" } else { "representer" });
        object["borrowed_bound"] = json!(found.has_borrowed_bound);
        object["feasibility"] = json!(found.feasibility);
        object["fixed_point_residual"] = json!(found.fixed_point_residual);
        object["worst_rows"] = found.worst_rows.iter().map(|row| self.violation(row)).collect();
        object["optimum"] = json!(shortfall.map(optimum));
        object["causes"] = shortfall.iter().flat_map(|short| &short.causes).map(|cause| self.cause(cause)).collect();
        object["rigorous"] = json!(found.proof.map(|proof| self.proof(proof)));
        object
    }

    fn violation(&self, row: &Violation) -> Value {
        json!({
            "line": self.line_of(row),
            "classes": self.classes_of(row),
            "fitted": row.fitted,
            "coefficient": row.coefficient,
            "gap": row.gap,
        })
    }

    fn cause(&self, cause: &Cause) -> Value {
        let mut object = json!(cause);
        object["message"] = json!(self.describe(cause));
        object
    }

    fn proof(&self, Proof { optimum, objective, relative_gap }: Proof) -> Value {
        json!({
            "proved": self.found.is_proved(),
            "lower": optimum.low,
            "upper": optimum.high,
            "objective": [objective.low, objective.high],
            "relative_gap": relative_gap,
        })
    }
}

fn optimum(shortfall: &Shortfall) -> Value {
    json!({
        "certified": shortfall.optimum.is_certified(),
        "objective": shortfall.optimum.objective(),
        "dual_objective": shortfall.optimum.dual_objective(),
        "excess": shortfall.excess,
        "relative_excess": shortfall.excess / shortfall.optimum.objective(),
        "changed_predictions": shortfall.changed_predictions,
        "largest_change": shortfall.largest_change,
    })
}
