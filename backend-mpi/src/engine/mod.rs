//! The backend of all ranks. Each rank passes the calls on to the backend of its subdomain.

mod communicator;
mod gather;
mod halo;

use std::sync::Arc;
use std::time::Duration;

use ndarray::Array2;
use solver_core::backend::{
    Backend, BuildPipeline, Communicator, DensePipeline, Domain, Field, FieldId, FieldSize, Fill,
    Kernel, KernelId, Layout, Memory, OperatorId, PeakRates, Reduction, Subdomain,
};
use solver_core::error::Result;
use solver_core::nodal::{Elements, Nodal};

use crate::consensus::{Consensus, with_origin};
use crate::local_mesh::LocalMesh;
use crate::messages::{self, ROOT};
use crate::partition;
use crate::pipeline::{self, LocalRows, Schedule};

/// This rank's backend. Its errors go to the consensus; after the first, `call` does nothing.
struct LocalBackend {
    backend: Box<dyn Subdomain>,
    consensus: Arc<Consensus>,
}

impl LocalBackend {
    fn call<T>(&mut self, work: impl FnOnce(&mut dyn Subdomain) -> Result<T>) -> Option<T> {
        let outcome = (!self.consensus.has_local_error()).then(|| work(&mut *self.backend))?;
        outcome.map_err(|error| self.consensus.record_error(with_origin(&error.0))).ok()
    }
}

struct Prepared {
    reductions: Vec<Reduction>,
    /// The fields whose halos the kernel reads.
    halo_fields: Vec<FieldId>,
}

pub struct Engine {
    local: LocalBackend,
    consensus: Arc<Consensus>,
    mesh: Option<Arc<LocalMesh>>,
    /// Indexed by `FieldId` and by `KernelId`.
    sizes: Vec<FieldSize>,
    kernels: Vec<Prepared>,
    schedule: Schedule,
    speed_over_host: f64,
}

impl Engine {
    pub fn new(backend: Box<dyn Subdomain>, consensus: Arc<Consensus>) -> Self {
        let speed_over_host = backend.speed_over_host();
        let local = LocalBackend { backend, consensus: consensus.clone() };
        let (sizes, kernels, schedule) = Default::default();
        Self { local, consensus, mesh: None, sizes, kernels, schedule, speed_over_host }
    }

    fn mesh(&self) -> Arc<LocalMesh> {
        self.mesh.clone().expect("`set_domain` comes first")
    }

    /// Does `work` on the root alone. All ranks learn of its error at the next collective.
    fn on_root<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let outcome = (messages::rank() == ROOT).then(work)?;
        outcome.map_err(|error| self.consensus.record_error(error.0)).ok()
    }
}

impl Backend for Engine {
    fn set_domain(&mut self, whole: Arc<Domain>) -> Result<()> {
        let elements = whole.kind_of.len() as f64;
        let [on_root, _] = self.consensus.broadcast([elements, 0.0])?;
        if elements != on_root {
            self.consensus.record_error(with_origin(&format!(
                "the mesh has {elements} elements here and {on_root} on rank 0\n  \
                 help: keep the inputs in a folder that all nodes share"
            )));
        }
        let owners = self.on_root(|| partition::owners(&whole, messages::ranks()));
        self.consensus.barrier()?;
        let owners = messages::broadcast(ROOT, owners.unwrap_or_default());
        let (mesh, domain) = LocalMesh::new(whole, owners, messages::rank());
        self.mesh = Some(Arc::new(mesh));
        self.local.call(|backend| backend.set_domain(Arc::new(domain)));
        Ok(())
    }

    fn allocate(&mut self, size: FieldSize) -> Result<FieldId> {
        self.sizes.push(size.clone());
        self.local.call(|backend| backend.allocate(size));
        Ok(FieldId(self.sizes.len() - 1))
    }

    fn write(&mut self, field: FieldId, fill: Fill) -> Result<()> {
        let elements = &self.mesh().elements;
        let by_local_index = |index: usize, values: &mut _| fill(elements[index] as usize, values);
        self.local.call(|backend| backend.write(field, &by_local_index));
        self.consensus.check()
    }

    fn read(&mut self, field: FieldId, elements: Elements) -> Result<Nodal> {
        let wanted: Vec<_> = elements.iter(self.mesh().owners.len()).map(Some).collect();
        self.gather(field, &wanted)
    }

    fn read_with_halo(&mut self, field: FieldId) -> Result<Nodal> {
        let nearby = self.mesh().within_stencil().into_iter().enumerate();
        let wanted: Vec<_> = nearby.map(|(element, near)| near.then_some(element)).collect();
        self.gather(field, &wanted)
    }

    fn operator(&mut self, parts: &[Array2<f64>]) -> Result<OperatorId> {
        Ok(self.local.call(|backend| backend.operator(parts)).unwrap_or(OperatorId(0)))
    }

    fn prepare(&mut self, kernel: Kernel) -> Result<KernelId> {
        let halo_fields = kernel.survey_all(self.mesh().global.kinds.len()).across;
        let halo_fields = halo_fields.into_iter().collect();
        self.kernels.push(Prepared { reductions: kernel.totals(), halo_fields });
        self.local.call(|backend| backend.prepare(kernel));
        Ok(KernelId(self.kernels.len() - 1))
    }

    fn launch(&mut self, kernel: KernelId, parameters: &[f64]) -> Result<()> {
        self.consensus.check()?;
        if self.kernels[kernel.0].halo_fields.is_empty() || self.mesh().neighbours.is_empty() {
            self.local.call(|backend| backend.launch(kernel, parameters));
        } else {
            self.launch_with_halo_exchange(kernel, parameters);
        }
        Ok(())
    }

    /// An all-reduce in rank order, so all ranks get identical totals and take the same branches.
    fn totals(&mut self, kernel: KernelId) -> Result<Vec<f64>> {
        let reductions = &self.kernels[kernel.0].reductions;
        let totals = self.local.call(|backend| backend.totals(kernel));
        let all = self.consensus.all_gather(&totals.unwrap_or(vec![0.0; reductions.len()]))?;
        Ok(Layout::reduce_totals(reductions, &all.concat()))
    }

    fn set_pipeline(&mut self, build: BuildPipeline) -> Result<()> {
        let whole = self.on_root(build);
        let id = |Field(FieldId(id), _)| id as f64;
        let ids = whole.as_ref().map_or([0.0; 2], |whole| [whole.input, whole.output].map(id));
        let [input, output] = self.consensus.broadcast(ids)?.map(|id| FieldId(id as usize));
        let rows = whole.map_or_else(LocalRows::receive, |whole| {
            pipeline::distribute(whole, &self.sizes[input.0], &self.mesh())
        });
        let (local, schedule) = pipeline::assemble(rows, [input, output].map(|id| Field(id, 1)));
        self.local.call(|backend| backend.set_pipeline(&mut || Ok(local.clone())));
        self.schedule = schedule;
        Ok(())
    }

    fn launch_pipeline(&mut self) -> Result<()> {
        self.consensus.check().map(|()| self.launch_pipeline_with_exchanges())
    }

    fn set_dense_pipeline(&mut self, mut pipeline: DensePipeline) -> Result<()> {
        let mesh = self.mesh();
        let elements = pipeline.parts.iter_mut().flat_map(|part| &mut part.elements);
        elements.for_each(|e| *e = mesh.local_index(*e as u32) as usize);
        self.local.call(|backend| backend.set_dense_pipeline(pipeline));
        Ok(())
    }

    fn launch_dense_pipeline(&mut self) -> Result<()> {
        self.local.call(|backend| backend.launch_dense_pipeline());
        Ok(())
    }

    fn communicator(&mut self) -> Option<&mut dyn Communicator> {
        Some(self)
    }

    fn memory(&self) -> Memory {
        self.local.backend.memory()
    }

    fn speed_over_host(&self) -> f64 {
        self.speed_over_host
    }

    fn synchronise(&mut self) -> Result<Duration> {
        Ok(self.local.call(|backend| backend.synchronise()).unwrap_or_default())
    }

    fn peak_rates(&mut self) -> Result<PeakRates> {
        Ok(self.local.call(|backend| backend.peak_rates()).unwrap_or_default())
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.local.backend.close()
    }
}
