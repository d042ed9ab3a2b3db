//! Internal to `solver`: pictures of a flow, and the report of a run.
