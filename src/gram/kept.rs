//! Picks the fastest form for a kernel, and keeps what it has prepared of one side from call to call.

use std::sync::{Arc, OnceLock};

use super::linear::Linear;
use super::pointwise::Pointwise;
use super::spline::Spline;
use super::tiled::{Prepared, Tiled};
use super::{Gram, Served};
use crate::data::Selection;
use crate::kernel::{CubicSpline, Kernel, KernelSpec};

#[derive(Clone, Copy)]
pub(crate) enum Side {
    Rows,
    Centres,
}

impl Side {
    pub(super) fn of(self, plain: Pointwise<'_>) -> Selection<'_> {
        match self {
            Self::Rows => plain.rows,
            Self::Centres => plain.centres,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Kept(OnceLock<Arc<Prepared>>);

impl Kept {
    /// The kernel and the `fixed` side must be the same in each call.
    pub fn between<'a>(
        &self,
        kernel: &'a dyn Kernel,
        rows: Selection<'a>,
        centres: Selection<'a>,
        fixed: Side,
    ) -> Box<dyn Gram + 'a> {
        if let Some(server) = Served::behind(kernel) {
            return server.between(rows, centres);
        }
        let plain = Pointwise { kernel, rows, centres };
        let special: Option<Box<dyn Gram>> = match kernel.spec() {
            Some(KernelSpec::Linear) => Some(Box::new(Linear::new(plain))),
            Some(KernelSpec::CubicSpline { range: [low, high] }) => {
                CubicSpline::new(low, high).ok().map(|kernel| Box::new(Spline { plain, kernel }) as _)
            }
            _ => {
                let prepared = self.0.get().cloned().or_else(|| Prepared::new(kernel, fixed.of(plain)).map(Arc::new));
                prepared.map(|new| Box::new(Tiled::on(plain, fixed, self.0.get_or_init(|| new).clone())) as _)
            }
        };
        special.unwrap_or_else(|| Box::new(plain))
    }
}
