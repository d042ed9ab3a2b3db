//! Meshes, snapshots and VTU files. `data/README.md` says where the stored ones come from.

mod gmsh;
mod pyfrm;
mod snapshot;
mod support;
mod vtu;
mod write_msh;
