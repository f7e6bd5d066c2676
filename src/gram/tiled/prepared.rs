//! All that follows from one side of the matrix alone. That is the centres, so that a row's value is the
//! same in any batch, unless it is the rows that stay and the centres that come and go.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::centres::Centres;
use super::layout::Layout;
use super::points::{Frame, Points};
use super::real::Real;
use super::recipe::{Metric, Recipe};
use crate::data::Selection;
use crate::kernel::Kernel;

pub(crate) struct Prepared {
    pub(super) recipe: Recipe,
    pub(super) frame: Frame,
    pub(super) points: Points,
    pub(super) layout: Layout,
    /// All the centres in order, as every prediction takes them.
    whole: OnceLock<Arc<Centres<f64>>>,
}

impl Prepared {
    /// `None` for a kernel that has no vector loop.
    pub fn new(kernel: &dyn Kernel, centres: Selection<'_>) -> Option<Self> {
        let mut recipe = Recipe::of(kernel.spec()?)?;
        let mut frame = Frame::new(centres, recipe.take_scale(), recipe.norm());
        if recipe.metric != Metric::Dot {
            frame = frame.centred(centres);
        }
        let points = frame.place(centres);
        let recipe = recipe.suited_to(&points, frame.width());
        let layout = Layout::new(&points, recipe.metric, frame.width());
        Some(Self { recipe, frame, points, layout, whole: OnceLock::new() })
    }

    pub(super) fn pack<T: Real>(&self, points: &Points, columns: &[usize]) -> Centres<T> {
        Centres::new(points, columns, self.recipe.metric, &self.layout)
    }

    /// Some of its own points as centres.
    pub(super) fn pack_own(&self, columns: &[usize]) -> Arc<Centres<f64>> {
        let is_whole = columns.iter().copied().eq(0..self.points.norms.len());
        // Not `get_or_init`: a thread that waits for its own tasks may take up another that comes here.
        let packed = self
            .whole
            .get()
            .filter(|_| is_whole)
            .cloned()
            .unwrap_or_else(|| Arc::new(self.pack(&self.points, columns)));
        if is_whole {
            self.whole.set(packed.clone()).ok();
        }
        packed
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prepared").finish_non_exhaustive()
    }
}
