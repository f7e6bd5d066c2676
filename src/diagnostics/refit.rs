//! Leave-one-out values by fitting again, from the coefficients of the whole fit.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::{MachineDiagnosis, exact_finish};
use crate::certificate::Certified;
use crate::gram::DistinctRows;
use crate::model::Model;
use crate::problem::Problem;
use crate::solver::{Control, Progress};

/// Makes the listed entries of each machine exact, as far as their refits are certified.
pub(super) fn refit(
    problem: &Problem,
    fit: &Certified,
    machines: &mut [MachineDiagnosis],
    wanted: &[Vec<usize>],
    control: &Control<'_>,
) {
    let total = wanted.iter().map(Vec::len).sum();
    if total == 0 {
        return;
    }
    let (distinct, finished, control) = (DistinctRows::new(problem), AtomicUsize::new(0), control.for_many());
    let shared = distinct.share(problem.formulation().kernel.as_ref(), 0);
    let value_without = |classes: Option<[usize; 2]>, row: usize| {
        let rest = problem.without(&[row]).ok()?;
        let part = rest.part(rest.part_index(classes)?);
        let start = fit.model().coefficients_for(&part);
        let (checked, stop) = control.solve(&part, &shared.on(&part), start, exact_finish(&part, control.options));
        let model = stop.is_none().then(|| Model::new(&rest, vec![checked.machine(&part).into_machine()]))?;
        Some(model.values_on_scaled(&problem.x().copy_rows(&[row])).ok()?[0])
    };
    for (machine, wanted) in machines.iter_mut().zip(wanted) {
        let refit_one = |&k: &usize| {
            let value = control.stop().is_none().then(|| value_without(machine.classes, machine.rows[k].row))?;
            control
                .options
                .report(Progress::Refitting { finished: finished.fetch_add(1, Ordering::Relaxed) + 1, total });
            Some((k, value?))
        };
        for (k, value) in wanted.par_iter().filter_map(refit_one).collect::<Vec<_>>() {
            (machine.rows[k].loo, machine.rows[k].is_loo_exact) = (value, true);
        }
    }
}
