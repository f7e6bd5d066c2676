//! Combines one-against-one decisions. A class that is in no contest never wins.

use nalgebra::{DMatrix, DVector, DVectorView};

use crate::loss::sigmoid;

/// One machine's decision on one row.
pub(super) struct Contest {
    pub negative: usize,
    pub positive: usize,
    pub value: f64,
}

impl Contest {
    pub fn winner(&self, rank: &[usize]) -> usize {
        let Self { negative, positive, value } = *self;
        if value > 0.0 || (value == 0.0 && rank[positive] > rank[negative]) { positive } else { negative }
    }
}

fn contestants(contests: &[Contest], n_classes: usize) -> Vec<bool> {
    let mut takes_part = vec![false; n_classes];
    for contest in contests {
        (takes_part[contest.negative], takes_part[contest.positive]) = (true, true);
    }
    takes_part
}

/// Each class's wins, plus its summed decision values squeezed into (−⅓, ⅓).
///
/// Draws follow LIBSVM, so that a model predicts the same in either program: a value of 0 is a win
/// for the class of later `rank`, and of the classes with most wins the earliest gets the top score.
pub(super) fn vote(contests: &[Contest], rank: &[usize]) -> Vec<f64> {
    let mut wins: Vec<f64> = contestants(contests, rank.len()).iter().map(|&is| if is { 0.0 } else { -1.0 }).collect();
    let mut margins = vec![0.0; rank.len()];
    for contest in contests {
        wins[contest.winner(rank)] += 1.0;
        margins[contest.positive] += contest.value;
        margins[contest.negative] -= contest.value;
    }
    let score = |(wins, margin): (&f64, f64)| wins + margin / (3.0 * (1.0 + margin.abs()));
    let mut scores: Vec<f64> = wins.iter().zip(margins).map(score).collect();
    let top = DVectorView::from(&scores[..]).argmax().0;
    let chosen = (0..rank.len()).filter(|&class| wins[class] == wins[top]).min_by_key(|&class| rank[class]);
    if let Some(chosen) = chosen.filter(|&chosen| chosen != top) {
        (scores[top], scores[chosen]) = (scores[chosen], scores[top].next_up());
    }
    scores
}

/// The probabilities that best agree with the pairwise odds: Wu, Lin and Weng's second method,
/// which minimises `Σ (r_ji·p_i − r_ij·p_j)²` subject to `Σ p = 1`.
pub(super) fn couple(contests: &[Contest], n_classes: usize) -> Vec<f64> {
    let mut probabilities = vec![0.0; n_classes];
    if let &[Contest { negative, positive, value }] = contests {
        (probabilities[negative], probabilities[positive]) = (sigmoid(-value), sigmoid(value));
        return probabilities;
    }
    let takes_part = contestants(contests, n_classes);
    // Adding 11ᵀ makes the quadratic form definite, and is constant on Σ p = 1.
    let mut form = DMatrix::from_fn(n_classes, n_classes, |i, j| f64::from(i == j || takes_part[i] && takes_part[j]));
    for &Contest { negative, positive, value } in contests {
        let (wins, loses) = (sigmoid(value), sigmoid(-value));
        form[(negative, negative)] += wins * wins;
        form[(positive, positive)] += loses * loses;
        form[(negative, positive)] -= wins * loses;
        form[(positive, negative)] -= wins * loses;
    }
    let ones = DVector::from_iterator(n_classes, takes_part.into_iter().map(f64::from));
    let solution = form.lu().solve(&ones).unwrap_or(ones).map(|value| value.max(0.0));
    (&solution / solution.sum()).as_slice().to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coupling_recovers_probabilities_from_their_own_odds() {
        let truth = [0.2_f64, 0.0, 0.7, 0.1];
        let contest = |[i, j]: [usize; 2]| Contest { negative: i, positive: j, value: (truth[j] / truth[i]).ln() };
        let contests = [[0, 2], [0, 3], [2, 3]].map(contest);
        approx::assert_abs_diff_eq!(couple(&contests, 4)[..], truth[..], epsilon = 1e-14);
        let wins: Vec<f64> = vote(&contests, &[0, 1, 2, 3]).iter().map(|score| score.round()).collect();
        assert_eq!(wins, [1.0, -1.0, 2.0, 0.0]);
    }

    #[test]
    fn a_draw_goes_by_rank() {
        let cycle = [(0, 1, 1.0), (1, 2, 5.0), (0, 2, -1.0)];
        let contests = cycle.map(|(negative, positive, value)| Contest { negative, positive, value });
        for (rank, first) in [([0, 1, 2], 0), ([2, 0, 1], 1), ([1, 2, 0], 2)] {
            assert_eq!(DVector::from(vote(&contests, &rank)).argmax().0, first);
        }
        let level = Contest { negative: 0, positive: 1, value: 0.0 };
        assert_eq!([level.winner(&[0, 1]), level.winner(&[1, 0])], [1, 0]);
    }
}
