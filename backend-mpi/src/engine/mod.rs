//! The backend of all ranks, in which each passes the calls on to a backend of its own.

mod reads;
mod team;
mod trades;

use std::sync::Arc;
use std::time::Duration;

use ndarray::Array2;
use solver_core::backend::{
    Backend, Ceilings, Chain, Domain, FieldId, FieldSize, Fill, Kernel, KernelId, Layout,
    OperatorId, Part, Reduction, Team,
};
use solver_core::error::BackendError;
use solver_core::nodal::{Elements, Nodal};

use crate::accord::{Accord, located};
use crate::chain::{self, Timetable};
use crate::messages::{self, LEADER};
use crate::partition;
use crate::share::Share;

/// This rank's own backend. Its failures go to the accord, and after one it is left alone.
struct Own {
    backend: Box<dyn Backend>,
    accord: Arc<Accord>,
}

impl Own {
    fn call<T>(
        &mut self,
        work: impl FnOnce(&mut dyn Backend) -> Result<T, BackendError>,
    ) -> Option<T> {
        let outcome = (!self.accord.in_trouble()).then(|| work(&mut *self.backend))?;
        outcome.map_err(|error| self.accord.note_trouble(located(&error.0))).ok()
    }

    fn part<T>(
        &mut self,
        work: impl FnOnce(&mut dyn Part) -> Result<T, BackendError>,
    ) -> Option<T> {
        self.call(|backend| work(backend.as_part().expect("a device can work on a part")))
    }
}

struct Prepared {
    reductions: Vec<Reduction>,
    /// The fields whose halos it needs.
    reach: Vec<FieldId>,
}

pub struct Engine {
    own: Own,
    accord: Arc<Accord>,
    share: Option<Arc<Share>>,
    /// By the numbers of the own backend, which count from 0.
    sizes: Vec<FieldSize>,
    kernels: Vec<Prepared>,
    timetable: Timetable,
}

impl Engine {
    pub fn new(backend: Box<dyn Backend>, accord: Arc<Accord>) -> Self {
        let (own, timetable) = (Own { backend, accord: accord.clone() }, Timetable::default());
        Self { own, accord, share: None, sizes: Vec::new(), kernels: Vec::new(), timetable }
    }

    fn share(&self) -> Arc<Share> {
        self.share.clone().expect("`arrange` comes first")
    }
}

impl Backend for Engine {
    fn arrange(&mut self, whole: Arc<Domain>) -> Result<(), BackendError> {
        let elements = whole.kind_of.len() as f64;
        let [leaders, _] = self.accord.call_roll([elements, 0.0])?;
        let mut owners = None;
        if elements != leaders {
            self.accord.note_trouble(located(&format!(
                "the mesh has {elements} elements here and {leaders} on rank 0\n  \
                 help: keep the inputs in a folder that all nodes share"
            )));
        } else if !self.follows() {
            let made = partition::owners(&whole, messages::ranks());
            owners = made.map_err(|error| self.accord.note_trouble(error.0)).ok();
        }
        self.accord.call_roll([0.0; 2])?;
        let owners = messages::broadcast(LEADER, owners.unwrap_or_default());
        let (share, domain) = Share::new(whole, owners, messages::rank());
        self.share = Some(Arc::new(share));
        self.own.call(|own| own.arrange(Arc::new(domain)));
        Ok(())
    }

    fn allocate(&mut self, size: FieldSize) -> Result<FieldId, BackendError> {
        self.sizes.push(size.clone());
        Ok(self.own.call(|own| own.allocate(size)).unwrap_or(FieldId(self.sizes.len() - 1)))
    }

    fn write(&mut self, field: FieldId, fill: Fill) -> Result<(), BackendError> {
        let elements = &self.share().elements;
        self.own
            .call(|own| own.write(field, &|place, values| fill(elements[place] as usize, values)));
        self.accord.check()
    }

    fn read(&mut self, field: FieldId, elements: Elements) -> Result<Nodal, BackendError> {
        let wanted: Vec<_> = elements.iter(self.share().owners.len()).map(Some).collect();
        self.fetch(field, &wanted)
    }

    fn operator(&mut self, parts: &[Array2<f64>]) -> Result<OperatorId, BackendError> {
        Ok(self.own.call(|own| own.operator(parts)).unwrap_or(OperatorId(0)))
    }

    fn prepare(&mut self, kernel: Kernel) -> Result<KernelId, BackendError> {
        let reach = kernel.reach(self.share().whole.kinds.len());
        self.kernels.push(Prepared { reductions: kernel.totals(), reach });
        Ok(self.own.call(|own| own.prepare(kernel)).unwrap_or(KernelId(self.kernels.len() - 1)))
    }

    fn launch(&mut self, kernel: KernelId, parameters: &[f64]) -> Result<(), BackendError> {
        self.accord.check()?;
        if self.kernels[kernel.0].reach.is_empty() || self.share().neighbours.is_empty() {
            self.own.call(|own| own.launch(kernel, parameters));
        } else {
            self.launch_with_halos(kernel, parameters);
        }
        Ok(())
    }

    fn totals(&mut self, kernel: KernelId) -> Result<Vec<f64>, BackendError> {
        let reductions = &self.kernels[kernel.0].reductions;
        let own = self.own.call(|own| own.totals(kernel));
        let all = self.accord.meet(&own.unwrap_or_else(|| vec![0.0; reductions.len()]))?;
        // Every rank joins them in the same order, so all decide alike.
        Ok(Layout::join_totals(reductions, all.into_iter().flatten()))
    }

    fn set_chain(&mut self, whole: Chain) -> Result<(), BackendError> {
        self.accord.check()?;
        let ends = [whole.input, whole.output];
        self.take_up(chain::deal(whole, &self.sizes[ends[0].0.0], &self.share()), ends);
        Ok(())
    }

    fn launch_chain(&mut self) -> Result<(), BackendError> {
        self.accord.check().map(|()| self.launch_chain_with_halts())
    }

    fn team(&mut self) -> Option<&mut dyn Team> {
        Some(self)
    }

    fn follows(&self) -> bool {
        messages::rank() != LEADER
    }

    fn lap(&mut self) -> Result<Duration, BackendError> {
        Ok(self.own.call(|own| own.lap()).unwrap_or_default())
    }

    fn ceilings(&mut self) -> Result<Ceilings, BackendError> {
        Ok(self.own.call(|own| own.ceilings()).unwrap_or_default())
    }

    fn close(self: Box<Self>) -> Result<(), BackendError> {
        self.own.backend.close()
    }
}
