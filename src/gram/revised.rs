//! A Cholesky factor of `I + WKW` that goes on serving while a few rows come and go.
//!
//! Rows that came extend the factor `L` by a block. Rows that went are held at zero, by projecting
//! out their columns of `L⁻¹`. A row whose weight changed does both.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use faer::{Mat, MatMut};

use super::Gram;
use crate::numeric::linalg::{self, Cholesky};

/// Under this size, or once this share of the rows has changed, a new factor is cheaper.
const LEAST_ROWS: usize = 200;
const MOST_CHANGE: f64 = 0.2;

/// A row of the kernel matrix, and the bits of its entry of `W`.
type Member = (usize, u64);

fn members(rows: &[usize], roots: &[f64]) -> impl Iterator<Item = Member> {
    rows.iter().copied().zip(roots.iter().map(|root| root.to_bits()))
}

/// `I + WKW` factored, from the lower triangle of `K`.
fn factor(mut kernel: Mat<f64>, roots: &[f64], less: Option<Mat<f64>>) -> Option<Cholesky> {
    for (j, &root) in roots.iter().enumerate() {
        let lower = &mut kernel.col_as_slice_mut(j)[j..];
        lower.iter_mut().zip(&roots[j..]).for_each(|(entry, other)| *entry *= root * other);
        lower[0] += 1.0;
    }
    less.into_iter().for_each(|less| kernel -= less);
    Cholesky::new(kernel)
}

pub(crate) struct Base {
    rows: Vec<usize>,
    roots: Vec<f64>,
    pub factor: Cholesky,
    /// `L⁻¹` times the column of each row that has come, or the unit vector of each that has gone.
    solved: RefCell<HashMap<Member, Vec<f64>>>,
}

impl Base {
    pub fn new(gram: &dyn Gram, rows: Vec<usize>, roots: &[f64]) -> Option<Self> {
        let factor = factor(gram.matrix(&rows, &rows), roots, None)?;
        Some(Self { rows, roots: roots.to_vec(), factor, solved: RefCell::default() })
    }

    /// `L⁻¹` times a column for each member. `columns` gives those that are not known yet.
    fn solved(&self, members: &[Member], columns: impl Fn(&[Member]) -> Mat<f64>) -> Mat<f64> {
        let mut known = self.solved.borrow_mut();
        let new: Vec<Member> = members.iter().filter(|member| !known.contains_key(member)).copied().collect();
        if !new.is_empty() {
            let mut columns = columns(&new);
            self.factor.forward(columns.as_mut());
            known.extend(new.into_iter().enumerate().map(|(j, member)| (member, columns.col_as_slice(j).to_vec())));
        }
        let mut solved = Mat::zeros(self.rows.len(), members.len());
        members.iter().enumerate().for_each(|(j, member)| solved.col_as_slice_mut(j).copy_from_slice(&known[member]));
        solved
    }
}

pub(crate) struct Revised {
    base: Rc<Base>,
    /// Where each row is in the extended factor `[L, 0; sideᵀ, corner]`.
    places: Vec<usize>,
    side: Mat<f64>,
    corner: Cholesky,
    /// The columns of that factor's inverse for the rows that went, and the factor of their cross product.
    gone: Mat<f64>,
    overlap: Cholesky,
}

impl Revised {
    /// `None` if a new factor would be faster, or if rounding spoils this one.
    pub fn new(base: Rc<Base>, gram: &dyn Gram, rows: &[usize], roots: &[f64]) -> Option<Self> {
        let size = Some(base.rows.len()).filter(|&size| size >= LEAST_ROWS)?;
        let (mut unused, mut came): (HashMap<Member, usize>, _) =
            (members(&base.rows, &base.roots).zip(0..).collect(), Vec::new());
        let place = |member: Member| {
            unused.remove(&member).unwrap_or_else(|| {
                came.push(member);
                size + came.len() - 1
            })
        };
        let places = members(rows, roots).map(place).collect();
        let went: Vec<Member> = members(&base.rows, &base.roots).filter(|member| unused.contains_key(member)).collect();
        if (came.len() + went.len()) as f64 > MOST_CHANGE * size as f64 {
            return None;
        }

        let split = |members: &[Member]| -> (Vec<usize>, Vec<f64>) {
            members.iter().map(|&(row, root)| (row, f64::from_bits(root))).unzip()
        };
        let side = base.solved(&came, |new| {
            let (rows, roots) = split(new);
            let kernel = gram.matrix(&base.rows, &rows);
            Mat::from_fn(size, new.len(), |i, j| kernel[(i, j)] * (base.roots[i] * roots[j]))
        });
        let (new_rows, new_roots) = split(&came);
        let corner = factor(gram.matrix(&new_rows, &new_rows), &new_roots, Some(linalg::cross_product(side.as_ref())))?;

        let mut gone = base.solved(&went, |new| {
            let places: Vec<usize> = new.iter().map(|member| unused[member]).collect();
            Mat::from_fn(size, new.len(), |i, j| f64::from(i == places[j]))
        });
        gone.resize_with(size + came.len(), went.len(), |_, _| 0.0);
        finish_forward(&side, &corner, gone.as_mut());
        let overlap = Cholesky::new(linalg::cross_product(gone.as_ref()))?;
        Some(Self { base, places, side, corner, gone, overlap })
    }

    pub fn solve(&self, mut right: MatMut<'_, f64>) {
        let (size, mut whole) = (self.side.nrows(), Mat::zeros(self.gone.nrows(), right.ncols()));
        self.places.iter().zip(right.as_ref().row_iter()).for_each(|(&place, row)| whole.row_mut(place).copy_from(row));
        self.base.factor.forward(whole.get_mut(..size, ..));
        finish_forward(&self.side, &self.corner, whole.as_mut());

        let mut along = linalg::product(self.gone.transpose(), whole.as_ref());
        self.overlap.solve(along.as_mut());
        linalg::add_product(whole.as_mut(), -1.0, self.gone.as_ref(), along.as_ref());

        let (mut top, mut bottom) = whole.as_mut().split_at_row_mut(size);
        self.corner.backward(bottom.as_mut());
        linalg::add_product(top.as_mut(), -1.0, self.side.as_ref(), bottom.as_ref());
        self.base.factor.backward(top);
        right.copy_from(linalg::scaled_rows(whole.as_ref(), &self.places, |_| 1.0));
    }
}

/// Forward substitution through the rows that came, once it has gone through the base.
fn finish_forward(side: &Mat<f64>, corner: &Cholesky, columns: MatMut<'_, f64>) {
    let (top, mut bottom) = columns.split_at_row_mut(side.nrows());
    linalg::add_product(bottom.as_mut(), -1.0, side.transpose(), top.as_ref());
    corner.forward(bottom);
}
