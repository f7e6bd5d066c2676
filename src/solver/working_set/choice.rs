//! Which rows make the next working set.

use super::WorkingSets;
use super::survey::Survey;
use crate::gram::CLIENT_ROWS;

/// A set keeps up to this many free rows, and adds this many violators on each side.
const SIZES: [usize; 2] = [700, 320];
/// The same, where each set costs two round trips to other machines.
const REMOTE_SIZES: [usize; 2] = [1400, 1280];
/// Up to this many live rows can be one set.
const WHOLE_ROWS: usize = 2000;

impl WorkingSets<'_> {
    /// `None` if the last set will do, whose rows are then the live ones.
    pub(super) fn next_set(&mut self, survey: &Survey) -> Option<Vec<usize>> {
        let affordable = (self.context.memory / 16).isqrt();
        let is_remote = self.context.gram.shards().is_some() && self.live.len() > CLIENT_ROWS;
        let [keep, add] = if is_remote { REMOTE_SIZES } else { SIZES };
        let (keep, add, mut set) = (keep.min(affordable / 2), add.min(affordable / 4), self.block.set.clone());
        if self.live.len() <= WHOLE_ROWS.min(affordable).min(4 * survey.n_free + 2 * add) {
            set.sort_unstable();
            if 5 * self.live.len() >= 4 * set.len() && self.live.iter().all(|i| set.binary_search(i).is_ok()) {
                self.live = set;
                return None;
            }
            return Some(self.live.clone());
        }
        set.retain(|&i| self.variables[i].is_free() && self.live.binary_search(&i).is_ok());
        set.drain(..set.len().saturating_sub(keep));
        set.iter().for_each(|&i| self.is_chosen[i] = true);
        for is_raising in [true, false] {
            let urgent = survey.most_urgent(&self.variables, &self.live, &self.is_chosen, is_raising, add);
            urgent.iter().for_each(|&i| self.is_chosen[i] = true);
            set.extend(urgent);
        }
        set.iter().for_each(|&i| self.is_chosen[i] = false);
        Some(set)
    }
}
