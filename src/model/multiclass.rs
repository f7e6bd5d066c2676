//! Combines one-against-one decisions. A class that is in no contest never wins.

use nalgebra::{DMatrix, DVector};

use crate::loss::sigmoid;

/// One machine's decision on one row.
pub(super) struct Contest {
    pub negative: usize,
    pub positive: usize,
    pub value: f64,
}

fn contestants(contests: &[Contest], n_classes: usize) -> Vec<bool> {
    let mut takes_part = vec![false; n_classes];
    for contest in contests {
        (takes_part[contest.negative], takes_part[contest.positive]) = (true, true);
    }
    takes_part
}

/// Each class's wins, plus its summed decision values squeezed into (−⅓, ⅓) to break ties.
pub(super) fn vote(contests: &[Contest], n_classes: usize) -> Vec<f64> {
    let mut wins: Vec<f64> = contestants(contests, n_classes).iter().map(|&is| if is { 0.0 } else { -1.0 }).collect();
    let mut margins = vec![0.0; n_classes];
    for &Contest { negative, positive, value } in contests {
        wins[if value > 0.0 { positive } else { negative }] += 1.0;
        margins[positive] += value;
        margins[negative] -= value;
    }
    wins.iter().zip(margins).map(|(wins, margin): (_, f64)| wins + margin / (3.0 * (1.0 + margin.abs()))).collect()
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
        assert_eq!(vote(&contests, 4).iter().map(|score| score.round()).collect::<Vec<_>>(), [1.0, -1.0, 2.0, 0.0]);
    }
}
