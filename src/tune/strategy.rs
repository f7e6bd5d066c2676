//! Which cells to try: paths along `C` for a few `γ`, then steps downhill from the best.

use super::space::{Cell, Parameter, STEP, with_position};
use super::stage::{Stage, is_worse};

/// The first look goes on to another `γ` while the last one came within this share of the best score.
const PROMISING: f64 = 0.1;
/// Beyond this many steps above the middle `γ`, only the best score leads it further.
const NARROWEST: i32 = 5;
/// A step downhill must gain this share of the score, or the search would wander over a plateau.
const GAIN: f64 = 1e-3;

impl Stage<'_> {
    pub fn try_everything(&mut self) {
        let space = self.campaign.space;
        let starts = space.combinations(|parameter| parameter != Parameter::C);
        self.try_paths(starts.iter().map(|start| space.along(start, 0)).collect(), false);
    }

    /// Follows `C` upwards at the middle `γ` and its neighbours, and at further ones that look promising.
    pub fn look_around(&mut self) {
        let space = self.campaign.space;
        let paths_at = |steps: &[i32]| {
            let at = |family: &Cell, steps: i32| {
                space.gamma().map_or(family.clone(), |k| with_position(family, k, steps * STEP))
            };
            steps
                .iter()
                .flat_map(|&steps| space.families().into_iter().map(move |family| space.along(&at(&family, steps), 0)))
                .collect()
        };
        let Some(k) = space.gamma() else {
            return self.try_paths(paths_at(&[0]), true);
        };
        let axis = &space.axes[k];
        let mut next: Vec<i32> =
            (axis.middle - 1..=axis.middle + 1).filter(|steps| axis.limits.contains(steps)).collect();
        let least_c = with_position(&space.middle(), 0, space.axes[0].limits.start() * STEP);
        let constant = self
            .second_opinions(self.judge, &[least_c])
            .into_values()
            .next()
            .map_or(f64::INFINITY, |found| found.score);
        while !next.is_empty() {
            self.try_paths(paths_at(&next), true);
            let ranking = self.ranking();
            let Some(&(_, best)) = ranking.first() else { return };
            let is_within = |steps: i32, share: f64| {
                ranking.iter().any(|&(cell, score)| cell[k] == steps * STEP && !is_worse(score, best, share))
            };
            // Fine structure shows only under a narrow kernel, and until then no cell beats a constant.
            let is_blind = axis.is_open() && !is_worse(constant, best, PROMISING);
            let further = |&steps: &i32| {
                let beyond = steps + (steps - axis.middle).signum();
                let is_worth_it = match beyond > steps {
                    true => {
                        is_within(steps, 0.0)
                            || ((is_blind || is_within(steps, PROMISING)) && (steps < NARROWEST || !axis.is_open()))
                    }
                    false => is_within(steps, PROMISING) && axis.first.contains(&beyond),
                };
                (beyond != steps && axis.limits.contains(&beyond) && is_worth_it).then_some(beyond)
            };
            next = next.iter().filter_map(further).collect();
        }
    }

    /// Tries the neighbours of the best cell until none is better. That widens any open range as needed.
    pub fn climb(&mut self, step: i32) {
        let (mut record, gain) = (f64::INFINITY, GAIN * (f64::from(step) / f64::from(STEP)).powi(2));
        while let Some((cell, score)) = self.ranking().first().copied().filter(|best| is_worse(record, best.1, gain)) {
            let neighbours = self.campaign.space.neighbours(cell, step);
            record = score;
            self.try_cells(neighbours);
        }
    }
}
