//! A backend that runs nothing, on which a problem is set up only to be checked.

use std::sync::Arc;
use std::time::Duration;

use ndarray::Array2;

use crate::backend::{
    Backend, BuildPipeline, DensePipeline, Domain, FieldId, FieldSize, Fill, Kernel, KernelId,
    OperatorId, PeakRates,
};
use crate::error::{BackendError, Result};
use crate::nodal::{Elements, Nodal};

#[derive(Default)]
pub(super) struct DryRun {
    fields: usize,
}

fn no_values<T>() -> Result<T> {
    Err(BackendError("a dry run holds no values".into()))
}

impl Backend for DryRun {
    fn set_domain(&mut self, _: Arc<Domain>) -> Result<()> {
        Ok(())
    }

    fn allocate(&mut self, _: FieldSize) -> Result<FieldId> {
        self.fields += 1;
        Ok(FieldId(self.fields - 1))
    }

    fn write(&mut self, _: FieldId, _: Fill) -> Result<()> {
        Ok(())
    }

    fn read(&mut self, _: FieldId, _: Elements) -> Result<Nodal> {
        no_values()
    }

    fn operator(&mut self, _: &[Array2<f64>]) -> Result<OperatorId> {
        Ok(OperatorId(0))
    }

    fn prepare(&mut self, _: Kernel) -> Result<KernelId> {
        Ok(KernelId(0))
    }

    fn launch(&mut self, _: KernelId, _: &[f64]) -> Result<()> {
        Ok(())
    }

    fn totals(&mut self, _: KernelId) -> Result<Vec<f64>> {
        no_values()
    }

    fn set_pipeline(&mut self, _: BuildPipeline) -> Result<()> {
        Ok(())
    }

    fn launch_pipeline(&mut self) -> Result<()> {
        Ok(())
    }

    fn set_dense_pipeline(&mut self, _: DensePipeline) -> Result<()> {
        Ok(())
    }

    fn launch_dense_pipeline(&mut self) -> Result<()> {
        Ok(())
    }

    fn synchronise(&mut self) -> Result<Duration> {
        Ok(Duration::ZERO)
    }

    fn peak_rates(&mut self) -> Result<PeakRates> {
        Ok(PeakRates::default())
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
