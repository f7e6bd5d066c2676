//! How a problem becomes an instance, and which instances are refused.

use std::sync::Arc;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use nalgebra::{DMatrix, DVector, dmatrix, dvector};
use representer::bias::Basis;
use representer::kernel::{CubicSpline, Kernel, Laplacian, Linear, Matern, Polynomial, Precomputed, Rbf};
use representer::loss::{Loss, LossSpec, Piecewise, Task};
use representer::reference::fixed_point::{self, Iteration, Order};
use representer::reference::linear_programs::{self, has_minimiser, inclusion_violation};
use representer::reference::vardeman::{self, Form};
use representer::reference::{Declined, Instance, df, dual_qp, smooth};
use representer::{Features, Interval, Problem, Row};

use super::{plain, reason};

/// A loss, a kernel and a basis that the crate does not know.
#[derive(Debug)]
struct Own;

impl Loss for Own {
    fn task(&self) -> Task {
        Task::Regression
    }
    fn value(&self, u: f64) -> f64 {
        u * u
    }
    fn derivatives(&self, u: f64) -> Interval {
        Interval::point(2.0 * u)
    }
    fn knots(&self) -> Vec<f64> {
        Vec::new()
    }
    fn conjugate(&self, t: f64) -> f64 {
        t * t / 4.0
    }
}

impl Kernel for Own {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        1.0 / (1.0 + x.squared_distance(z))
    }
}

impl Basis for Own {
    fn size(&self, _n_features: usize) -> usize {
        2
    }
    fn evaluate(&self, x: Row<'_>, values: &mut [f64]) {
        values.copy_from_slice(&[1.0, x.get(0).powi(2)]);
    }
}

#[test]
fn a_users_own_loss_kernel_and_basis_are_called() {
    let problem = Problem::builder(&[[0.0], [1.0], [3.0]], [0.5, 2.0, 1.0]).loss(Own).kernel(Own).bias(Own).c(3.0);
    let instance = Instance::new(&problem.build().unwrap(), None).unwrap();
    assert_eq!((instance.kernel[(1, 2)], &instance.psi), (0.2, &dmatrix![1.0, 0.0; 1.0, 1.0; 1.0, 9.0]));
    let ridge = Instance { loss: Arc::new(Piecewise::squared()), c: &instance.c * 2.0, ..instance.clone() };
    for solve in [fixed_point::solve, smooth::solve] {
        assert_abs_diff_eq!(solve(&instance).unwrap().a, dual_qp::solve(&ridge).unwrap().a, epsilon = 1e-9);
    }
    assert!(reason(dual_qp::solve(&instance)).contains("your own"));
}

#[test]
fn the_kernel_matrix_matches_every_built_in_kernel() {
    fn check(x: &Features, kernel: impl Kernel + Copy + 'static) {
        let problem = Problem::builder(x.clone(), [0.5, 2.0, 1.0]).kernel(kernel).build().unwrap();
        let expected = DMatrix::from_fn(3, 3, |i, j| kernel.value(x.row(i), x.row(j)));
        assert_relative_eq!(Instance::new(&problem, None).unwrap().kernel, expected, max_relative = 1e-14);
    }
    let sparse = Features::sparse(vec![0, 2, 3, 5], vec![0, 2, 1, 0, 1], vec![0.5, -1.0, 2.0, 1.5, -0.3], 3).unwrap();
    for x in [Features::from(&[[0.5, 0.0], [0.0, 2.0], [1.5, -0.3]]), sparse] {
        check(&x, Linear);
        check(&x, Polynomial::new(2.7, 0.4, 3).unwrap());
        check(&x, Rbf::new(0.7).unwrap());
        check(&x, Laplacian::new(0.7).unwrap());
        [0.5, 1.5, 2.5].into_iter().for_each(|nu| check(&x, Matern::new(0.7, nu).unwrap()));
    }
    check(&Features::from(&[[1.0], [4.0], [2.5]]), CubicSpline::new(1.0, 4.0).unwrap());

    let gram = dmatrix![2.0, 0.1, 0.5; 0.1, 1.0, 0.2; 0.5, 0.2, 3.0];
    let problem = Problem::builder(&gram, [0.5, 2.0, 1.0]).loss(Own).kernel(Precomputed).weights(vec![1.0, 0.0, 1.0]);
    assert_eq!(Instance::new(&problem.build().unwrap(), None).unwrap().kernel, dmatrix![2.0, 0.5; 0.5, 3.0]);
}

#[test]
fn an_instance_holds_the_weighted_rows_of_one_pair_of_classes() {
    let builder = Problem::builder(&[[0.0], [1.0], [2.0], [3.0], [3.0], [5.0]], [9.0, 4.0, 7.0, 4.0, 4.0, 9.0]);
    let problem = builder.loss(Piecewise::hinge()).weights(vec![1.0, 0.0, 1.0, 2.0, 3.0, 4.0]).c(0.5).build().unwrap();
    let instance = Instance::new(&problem, Some([0, 2])).unwrap();
    assert_eq!(instance.rows, [0, 3, 4, 5]);
    assert_eq!((instance.y, instance.c), (dvector![1.0, -1.0, -1.0, 1.0], dvector![0.5, 1.0, 1.5, 2.0]));
    for classes in [None, Some([1, 1]), Some([0, 3])] {
        assert!(reason(Instance::new(&problem, classes)).contains("pair of classes"));
    }
}

type Method = fn(&Instance) -> Option<Declined>;

const METHODS: [(usize, Method); 8] = [
    (fixed_point::MAX_ROWS, |instance| fixed_point::solve(instance).err()),
    (fixed_point::MAX_ROWS, |instance| {
        fixed_point::iterate(instance, Iteration { order: Order::RowByRow, delta: 1.0, max_sweeps: 1 }).err()
    }),
    (smooth::MAX_ROWS, |instance| smooth::solve(instance).err()),
    (dual_qp::MAX_ROWS, |instance| dual_qp::solve(instance).err()),
    (vardeman::MAX_ROWS, |instance| vardeman::solve(instance, Form::Dual).err()),
    (linear_programs::MAX_ROWS, |instance| has_minimiser(instance).err()),
    (linear_programs::MAX_ROWS, |instance| inclusion_violation(instance, &instance.y, 0.0).err()),
    (df::MAX_ROWS, |instance| df::finite_differences(instance, 1e-6, fixed_point::solve).err()),
];

#[test]
fn every_method_refuses_one_row_too_many() {
    for (limit, method) in METHODS {
        let rows = limit + 1;
        let instance = plain(DMatrix::identity(rows, rows), DVector::from_element(rows, 1.0), LossSpec::Hinge, 1.0);
        assert_eq!(method(&instance), Some(Declined::TooLarge { rows, limit }));
    }
    let y: Vec<f64> = (0..=Instance::MAX_ROWS).map(|i| i as f64).collect();
    let problem = Problem::builder(Features::dense(y.clone(), 1).unwrap(), y).build().unwrap();
    assert_eq!(Instance::new(&problem, None).unwrap_err().to_string(), "2001 rows are more than its limit of 2000");
}

#[test]
fn every_method_refuses_a_malformed_instance() {
    let good = plain(DMatrix::identity(2, 2), dvector![1.0, -1.0], LossSpec::Hinge, 1.0);
    let malformed = [
        ("no rows", plain(DMatrix::zeros(0, 0), DVector::zeros(0), LossSpec::Hinge, 1.0)),
        ("sizes", Instance { psi: DMatrix::zeros(3, 1), ..good.clone() }),
        ("finite", Instance { kernel: &good.kernel * f64::NAN, ..good.clone() }),
        ("weight", Instance { c: dvector![1.0, 0.0], ..good.clone() }),
        ("label", Instance { y: dvector![1.0, 0.0], ..good }),
    ];
    for (fault, instance) in malformed {
        assert!(METHODS.iter().all(|(_, method)| reason(method(&instance).map_or(Ok(()), Err)).contains(fault)));
    }
}
