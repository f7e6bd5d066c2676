//! The fast forms against the kernels' plain formulas.

use faer::Mat;
use fearless_simd::Level;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::low_rank::Wanted;
use super::pointwise::Pointwise;
use super::tiled::Tiled;
use super::{Block, Gram, Precision, between};
use crate::data::{Features, SparseRows};
use crate::kernel::KernelSpec;
use crate::numeric::{linalg, scramble};

fn kernels() -> impl Strategy<Value = KernelSpec> {
    (0..5_usize, -3.0..2.0_f64, 1..6_u32).prop_map(|(kind, power, degree)| {
        let (gamma, nu) = (10_f64.powf(power), f64::from(degree % 3) + 0.5);
        [
            KernelSpec::Linear,
            KernelSpec::Polynomial { gamma, coef0: f64::from(degree % 2), degree },
            KernelSpec::Rbf { gamma },
            KernelSpec::Laplacian { gamma },
            KernelSpec::Matern { gamma, nu },
        ][kind]
    })
}

fn uniform(seed: u64) -> f64 {
    (scramble(seed) >> 11) as f64 / (1_u64 << 52) as f64 - 1.0
}

/// Row `i` depends on the seed and on `i % 53` alone, so that some rows are equal.
fn features(rows: usize, columns: usize, density: f64, offset: f64, seed: u64) -> Features {
    let value = |i: usize, k: usize| {
        let seed = scramble(seed) ^ ((i % 53 * 1000 + k) as u64);
        if uniform(!seed).abs() < density { offset + 2.0 * uniform(seed) } else { 0.0 }
    };
    if density == 1.0 {
        return Features::dense(
            (0..rows * columns).map(|n| value(n / columns, n % columns)).collect::<Vec<_>>(),
            columns,
        )
        .unwrap();
    }
    let mut sparse = SparseRows::default();
    (0..rows).for_each(|i| sparse.push((0..columns).map(|k| (k, value(i, k)))));
    sparse.finish(columns)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn fast_forms_keep_within_their_error_bounds(
        spec in kernels(),
        (n_rows, n_centres) in prop_oneof![9 => (1..140_usize, 1..70_usize), 1 => (1..20_usize, 500..1500_usize)],
        (width, density) in prop_oneof![(1..20_usize, Just(1.0)), (1..40_usize, Just(0.4)), (300..600_usize, Just(0.02)), (100..200_usize, 0.3..1.0), (600..900_usize, 0.0..0.2)],
        offset in prop_oneof![3 => Just(0.0), 1 => Just(1.7e9)],
        seeds in (0..2_u64, 0..2_u64),
    ) {
        let (x, z) = (features(n_rows, width, density, offset, seeds.0), features(n_centres, width, density, offset, seeds.1));
        let (rows, columns): (Vec<usize>, Vec<usize>) = ((0..n_rows).collect(), (0..n_centres).collect());
        let kernel = spec.build().unwrap();
        let plain = Pointwise { kernel: kernel.as_ref(), rows: x.select(&rows), centres: z.select(&columns) };
        let a: Vec<f64> = (0..n_centres as u64).map(|j| 1e3 * uniform(j)).collect();
        let exact = plain.product(&rows, &columns, &a, Precision::Careful);

        let without_avx: Box<dyn Gram> = Box::new(Tiled::new(plain).unwrap().at_level(Level::baseline()));
        for gram in [between(plain.kernel, plain.rows, plain.centres), without_avx] {
            let bounded = gram.product(&rows, &columns, &a, Precision::Bounded);
            let double = gram.product(&rows, &columns, &a, Precision::Double).values;
            let from_block = linalg::apply(gram.matrix(&rows, &columns).as_ref(), &a);
            let block_errors = Tiled::new(plain).unwrap().product(&rows, &columns, &a, Precision::Bounded).errors;
            for &i in &rows {
                let within = |value: f64, error: f64| (value - exact.values[i]).abs() <= error + exact.errors[i];
                prop_assert!(within(bounded.values[i], bounded.errors[i]), "row {i}");
                prop_assert!(within(double[i], block_errors[i]) && within(from_block[i], block_errors[i]), "row {i}");
            }
        }
    }

    #[test]
    fn single_precision_is_close(spec in kernels(), n in 1..140_usize, width in 1..20_usize) {
        let (x, rows) = (features(n, width, 0.7, 0.0, 0), (0..n).collect::<Vec<_>>());
        let kernel = spec.build().unwrap();
        let gram = between(kernel.as_ref(), x.select(&rows), x.select(&rows));
        let (exact, mut single) = (gram.matrix(&rows, &rows), Mat::full(n, n, 0_f32));
        gram.block(&rows, &rows, Block::Single(single.as_mut()));
        let tolerance = 1e-3 * exact.norm_max() + 1e-30;
        let sums = gram.product(&rows, &rows, &vec![1e-40; n], Precision::Single).values;
        for (&i, diagonal) in rows.iter().zip(gram.diagonal()) {
            prop_assert!((diagonal - exact[(i, i)]).abs() <= 1e-7 * tolerance);
            prop_assert!(rows.iter().all(|&j| (f64::from(single[(i, j)]) - exact[(i, j)]).abs() <= tolerance));
            prop_assert!((1e40 * sums[i] - exact.row(i).sum()).abs() <= n as f64 * tolerance);
        }
    }
}

#[test]
fn the_low_rank_factor_of_a_polynomial_kernel_is_exact() {
    let x = Features::dense((0..900).map(uniform).collect::<Vec<_>>(), 3).unwrap();
    let (kernel, rows) =
        (KernelSpec::Polynomial { gamma: 1.0, coef0: 1.0, degree: 2 }.build().unwrap(), (0..300).collect::<Vec<_>>());
    let gram = between(kernel.as_ref(), x.select(&rows), x.select(&rows));
    let wanted = Wanted { rows: &rows, diagonal: &gram.diagonal(), importance: 1e12, max_rank: 50 };
    let factor = gram.low_rank(wanted).factor.rows(&rows).transpose().to_owned();
    assert_eq!((factor.ncols(), gram.rank_bound()), (10, 10));
    assert!((linalg::product(factor.as_ref(), factor.transpose()) - gram.matrix(&rows, &rows)).norm_max() < 1e-11);
}

#[test]
fn the_spline_product_matches_the_formula_inside_and_outside_its_range() {
    let column =
        |scale: f64| Features::dense((0..200).map(|k| scale * uniform(k % 150)).collect::<Vec<_>>(), 1).unwrap();
    let (z, all, a) = (column(1.0), (0..200).collect::<Vec<_>>(), (200..400).map(uniform).collect::<Vec<_>>());
    let kernel = KernelSpec::CubicSpline { range: [-1.0, 1.0] }.build().unwrap();
    for x in [column(1.0), column(3.0)] {
        let plain = Pointwise { kernel: kernel.as_ref(), rows: x.select(&all), centres: z.select(&all) };
        let fast = between(plain.kernel, plain.rows, plain.centres).product(&all, &all, &a, Precision::Bounded);
        let exact = plain.product(&all, &all, &a, Precision::Careful);
        assert!(
            all.iter().all(|&i| (fast.values[i] - exact.values[i]).abs() <= fast.errors[i] && fast.errors[i] < 1e-12)
        );
    }
}

#[test]
fn a_shared_matrix_serves_any_part_whether_it_is_stored_or_not() {
    let (x, y): (_, Vec<f64>) = (features(60, 40, 1.0, 0.0, 0), (0..60).map(|i| f64::from(i % 53 % 3)).collect());
    let problem = crate::problem::Problem::builder(x, y).loss(crate::loss::Piecewise::hinge()).build().unwrap();
    let (distinct, rest) = (super::DistinctRows::new(&problem), problem.without(&[0, 5, 53, 46]).unwrap());
    let part = rest.part(1);
    let (own, rows) = (between(part.kernel, part.rows(), part.centres()), (0..part.len()).collect::<Vec<_>>());
    for memory in [0, 1 << 20] {
        let shared = distinct.share(part.kernel, memory);
        let gram: &dyn Gram = &shared.on(&part);
        assert!((gram.matrix(&rows, &[3, 1]) - own.matrix(&rows, &[3, 1])).norm_max() < 1e-14);
        let [found, expected] =
            [gram, own.as_ref()].map(|gram| gram.product(&rows[2..], &[3, 1], &[2.0, -1.0], Precision::Bounded));
        approx::assert_abs_diff_eq!(found.values[..], expected.values[..], epsilon = 1e-14);
        assert_eq!((gram.diagonal(), found.errors.len()), (own.diagonal(), rows.len() - 2));
    }
}

#[test]
fn a_cache_gives_the_products_and_blocks_of_its_matrix_at_either_width_and_when_full() {
    let x = Features::dense((0..900 * 80).map(uniform).collect::<Vec<_>>(), 80).unwrap();
    let (kernel, all) = (KernelSpec::Rbf { gamma: 0.02 }.build().unwrap(), (0..900).collect::<Vec<_>>());
    let gram = between(kernel.as_ref(), x.select(&all), x.select(&all));
    for (bytes_per_entry, held) in [(4.0, 900), (2.4, 900), (1.5, 599)] {
        let mut cache = super::Cache::if_useful(gram.as_ref(), 900, (bytes_per_entry * 810_000.0) as usize).unwrap();
        for (rows, columns) in [(&all[..], &all[300..]), (&all[500..], &all[..]), (&all[7..150], &all[100..777])] {
            let a: Vec<f64> = columns.iter().map(|&j| 1e-40 * uniform(j as u64)).collect();
            let exact = gram.product(rows, columns, &a, Precision::Double).values;
            assert!(
                cache.product(rows, columns, &a).iter().zip(exact).all(|(found, exact)| (found - exact).abs() < 2e-44)
            );
            let (mut block, exact) = (Mat::zeros(rows.len(), columns.len()), gram.matrix(rows, columns));
            cache.block(rows, columns, block.as_mut());
            assert!(
                (Mat::from_fn(rows.len(), columns.len(), |i, j| f64::from(block[(i, j)])) - exact).norm_max() < 5e-6
            );
        }
        assert_eq!(all.iter().filter(|&&j| cache.holds(j)).count(), held);
    }
}

#[test]
fn a_revised_factor_solves_as_a_new_one_does() {
    use super::revised::{Base, Revised};

    let x = Features::dense((0..1500).map(uniform).collect::<Vec<_>>(), 3).unwrap();
    let (kernel, all) = (KernelSpec::Rbf { gamma: 2.0 }.build().unwrap(), (0..500).collect::<Vec<_>>());
    let (gram, mut roots) = (between(kernel.as_ref(), x.select(&all), x.select(&all)), vec![30.0; 500]);
    let base = std::rc::Rc::new(Base::new(gram.as_ref(), all[50..450].to_vec(), &roots[50..450]).unwrap());
    roots[200] = 7.0;
    for span in [50..450, 30..450, 70..450, 30..420, 75..470] {
        let (rows, roots) = (&all[span.clone()], &roots[span]);
        let mut revised = Mat::from_fn(rows.len(), 2, |i, j| uniform((2 * i + j) as u64));
        let mut fresh = revised.clone();
        Revised::new(base.clone(), gram.as_ref(), rows, roots).unwrap().solve(revised.as_mut());
        Base::new(gram.as_ref(), rows.to_vec(), roots).unwrap().factor.solve(fresh.as_mut());
        assert!((revised - fresh).norm_max() < 1e-9);
    }
    assert!(Revised::new(base, gram.as_ref(), &all[150..], &roots[150..]).is_none());
}
