//! The kernel matrix that a cluster serves. Blocks are computed here from fetched rows, and products there.

use std::sync::{Arc, Mutex, PoisonError};

use super::factor::HeldFactor;
use super::kernel::ByKey;
use super::message::{Question, decode_numbers, set_bits};
use crate::data::Features;
use crate::gram::low_rank::{LowRank, Wanted};
use crate::gram::{self, Block, CLIENT_ROWS, Gram, Kept, Precision, Product, Side};
use crate::kernel::{Kernel, KernelSpec};
use crate::numeric::gather;

/// The client computes about this many entries in the time of a round trip.
const ROUND_TRIP_ENTRIES: usize = 50_000_000;
/// It takes on no product with more than one in this many of the rows.
const CLIENT_SHARE: usize = 4;

/// Rows that have been fetched, and where each is among them.
struct InHand {
    x: Features,
    /// By number. Positions count from 1, and 0 stands for a row that is not here.
    positions: Vec<u32>,
    all: Vec<usize>,
    kept: Kept,
}

impl InHand {
    fn new(x: Features, numbers: &[usize]) -> Self {
        let mut positions = vec![0; numbers.iter().max().map_or(0, |last| last + 1)];
        numbers.iter().zip(1..).for_each(|(&number, position)| positions[number] = position);
        Self { positions, all: counted(x.n_rows()), x, kept: Kept::default() }
    }

    fn gram<'a>(&'a self, kernel: &'a dyn Kernel) -> Box<dyn Gram + 'a> {
        self.kept.between(kernel, self.x.select(&self.all), self.x.select(&self.all), Side::Centres)
    }

    fn holds(&self, numbers: &[usize]) -> bool {
        numbers.iter().all(|&number| self.positions.get(number) > Some(&0))
    }

    fn find(&self, numbers: &[usize]) -> Vec<usize> {
        numbers.iter().map(|&number| self.positions[number] as usize - 1).collect()
    }
}

pub(super) struct Matrix<'a> {
    pub kernel: &'a ByKey,
    /// The numbers in the register.
    pub rows: Vec<usize>,
    centres: Vec<usize>,
    in_hand: Mutex<Arc<InHand>>,
}

impl<'a> Matrix<'a> {
    pub fn new(kernel: &'a ByKey, rows: Vec<usize>, centres: Vec<usize>) -> Self {
        let nothing = InHand::new(kernel.register.fetch(&[]), &[]);
        Self { kernel, rows, centres, in_hand: Mutex::new(Arc::new(nothing)) }
    }

    fn in_hand(&self) -> Arc<InHand> {
        self.in_hand.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Fetches those that are missing, and then lets go of all others.
    fn take_in_hand(&self, numbers: &[usize]) -> Arc<InHand> {
        let old = self.in_hand();
        if old.holds(numbers) {
            return old;
        }
        let mut wanted = numbers.to_vec();
        wanted.sort_unstable();
        wanted.dedup();
        let (kept, missing): (Vec<usize>, Vec<usize>) = wanted.iter().partition(|&&number| old.holds(&[number]));
        let new = self.kernel.register.fetch(&missing);
        let rows: Vec<_> = old.find(&kept).into_iter().map(|k| old.x.row(k)).chain(new.rows()).collect();
        let x = Features::of_rows(rows.into_iter(), new.n_columns(), old.x.is_sparse() || new.is_sparse());
        let in_hand = Arc::new(InHand::new(x, &[kept, missing].concat()));
        *self.in_hand.lock().unwrap_or_else(PoisonError::into_inner) = in_hand.clone();
        in_hand
    }

    pub fn features(&self, numbers: &[usize]) -> Features {
        let in_hand = self.take_in_hand(numbers);
        in_hand.x.copy_rows(&in_hand.find(numbers))
    }

    /// Centres and coefficients that give the same product. For the linear kernel each shard adds up its own.
    fn terms_of(&self, numbers: &[usize], coefficients: &[f64], precision: Precision) -> (Features, Vec<f64>) {
        let rows = &self.kernel.register.rows;
        let can_combine = self.kernel.spec == KernelSpec::Linear
            && matches!(precision, Precision::Single | Precision::Double)
            && numbers.iter().all(|&number| number < rows.link.n_rows());
        if !can_combine || self.in_hand().holds(numbers) {
            return (self.features(numbers), coefficients.to_vec());
        }
        let sums = rows.link.ask_about::<Features>(numbers, |share| Question::Combination {
            rows: share.rows.clone(),
            coefficients: gather(coefficients, &share.positions),
        });
        (Features::of_rows(sums.iter().map(|(_, sum)| sum.row(0)), rows.n_columns(), true), vec![1.0; sums.len()])
    }

    /// The value and the bound for every row of the register, of which only these are computed.
    fn product_there(&self, numbers: &[usize], terms: &(Features, Vec<f64>), precision: Precision) -> [Vec<f64>; 2] {
        let (register, link) = (&self.kernel.register, &self.kernel.register.rows.link);
        let mut masks: Vec<Vec<u64>> =
            link.starts.windows(2).map(|span| vec![0; (span[1] - span[0]).div_ceil(64)]).collect();
        let mut guests = Vec::new();
        for &number in numbers {
            match link.locate(number) {
                (shard, row) if shard < masks.len() => masks[shard][row / 64] |= 1 << (row % 64),
                (_, guest) => guests.push(guest),
            }
        }
        let asked = || masks.iter().enumerate().filter(|(_, mask)| mask.iter().any(|&word| word != 0));
        let question = |rows: &Vec<u64>| {
            let ((centres, coefficients), kernel) = (terms.clone(), self.kernel.spec);
            Question::Product { kernel, rows: rows.clone(), centres, coefficients, precision }
        };
        let answers = link.ask(asked().map(|(shard, mask)| (shard, question(mask))));

        let mut found = [(); 2].map(|()| vec![0.0; self.kernel.diagonal.len()]);
        for ((shard, mask), answer) in asked().zip(&answers) {
            let mut numbers = decode_numbers(answer);
            for all in &mut found {
                set_bits(mask).zip(&mut numbers).for_each(|(row, number)| all[link.starts[shard] + row] = number);
            }
        }
        if !guests.is_empty() {
            let ((centres, coefficients), columns) = (terms, counted(terms.1.len()));
            let gram =
                gram::between(self.kernel.kernel.as_ref(), register.guests.select(&guests), centres.select(&columns));
            let Product { values, errors } = gram.product(&counted(guests.len()), &columns, coefficients, precision);
            for (all, numbers) in found.iter_mut().zip([values, errors]) {
                guests.iter().zip(numbers).for_each(|(guest, number)| all[link.n_rows() + guest] = number);
            }
        }
        found
    }
}

fn counted(n: usize) -> Vec<usize> {
    (0..n).collect()
}

impl Gram for Matrix<'_> {
    fn diagonal(&self) -> Vec<f64> {
        gather(&self.kernel.diagonal, &self.rows)
    }

    fn block(&self, rows: &[usize], columns: &[usize], out: Block<'_>) {
        let (rows, centres) = (gather(&self.rows, rows), gather(&self.centres, columns));
        let in_hand = self.take_in_hand(&[&rows[..], &centres].concat());
        in_hand.gram(self.kernel.kernel.as_ref()).block(&in_hand.find(&rows), &in_hand.find(&centres), out);
    }

    fn product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64], precision: Precision) -> Product {
        let (numbers, is_bounded) =
            (gather(&self.rows, rows), matches!(precision, Precision::Bounded | Precision::Careful));
        if columns.is_empty() {
            return Product { values: vec![0.0; rows.len()], errors: vec![0.0; rows.len()] };
        }
        let centres = gather(&self.centres, columns);
        let is_small = rows.len().max(columns.len()) <= CLIENT_ROWS.min(self.rows.len() / CLIENT_SHARE);
        if !is_bounded && is_small && rows.len() * columns.len() <= ROUND_TRIP_ENTRIES {
            let in_hand = self.take_in_hand(&[&numbers[..], &centres].concat());
            let (rows, columns) = (in_hand.find(&numbers), in_hand.find(&centres));
            return in_hand.gram(self.kernel.kernel.as_ref()).product(&rows, &columns, coefficients, precision);
        }
        let terms = self.terms_of(&centres, coefficients, precision);
        let [values, errors] = self.product_there(&numbers, &terms, precision);
        Product { values: gather(&values, &numbers), errors: gather(&errors, if is_bounded { &numbers } else { &[] }) }
    }

    fn rank_bound(&self) -> usize {
        self.kernel.rank_bound
    }

    fn terms(&self) -> f64 {
        self.kernel.terms
    }

    fn has_short_cut(&self) -> bool {
        matches!(self.kernel.spec, KernelSpec::Linear | KernelSpec::CubicSpline { .. })
    }

    fn shards(&self) -> Option<usize> {
        Some(self.kernel.register.rows.link.n_shards())
    }

    fn low_rank(&self, wanted: Wanted<'_>) -> LowRank<'_> {
        LowRank::grown(self, HeldFactor::new(self, wanted.rows), wanted, HeldFactor::extend)
    }
}
