//! HDF5 as PyFR uses it: strings and compound types (records) with sizes known only at run time.

use std::io;
use std::path::Path;

use hdf5::file::LibraryVersion;
use hdf5::sync::sync;
use hdf5::types::{self, CompoundField, CompoundType, TypeDescriptor};
use hdf5::{Dataset, Datatype, Dimension, File, Group, H5Type, Result, h5check};
use hdf5_sys::h5d::{H5Dread, H5Dwrite};
use hdf5_sys::h5f::H5Fget_file_image;
use hdf5_sys::h5p::H5P_DEFAULT;
use hdf5_sys::h5s::H5S_ALL;
use ndarray::{ArrayView, ArrayView2};
use solver_core::error::{InputError, Origin};

use crate::files::{WriteError, replace};

pub const SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";

/// The group that holds what this solver adds to PyFR's layouts.
const SOLVER_GROUP: &str = "solver";

/// The format version of the contents of `SOLVER_GROUP`.
const FORMAT_VERSION: u32 = 1;

/// The greatest compression ratio of deflate.
const MAX_COMPRESSION: u64 = 1032;

/// The number of bytes by which HDF5's in-memory (core) driver grows a file.
const IMAGE_INCREMENT: usize = 1 << 20;

/// Opens a file to read, without the locks that cluster file systems often lack.
pub fn open(path: &Path) -> Result<File, InputError> {
    hdf5::silence_errors(true);
    let file = File::with_options().with_fapl(|access| access.file_locking(false)).open(path);
    let remedy = "give a .pyfrm mesh or .pyfrs snapshot; if this is one, copy or write it again";
    file.map_err(|_| Origin::file(path).refuse("not a complete HDF5 file", remedy))
}

/// Writes a file that HDF5 1.10 can open, with the datasets common to meshes and snapshots. `fill`
/// gets the groups `/` and `/solver`.
pub fn create(
    path: &Path,
    mesh_uuid: &str,
    fill: impl FnOnce(&Group, &Group) -> Result<()>,
) -> Result<(), WriteError> {
    rewrite(path, None, |file| {
        write_scalar(file, "version", 1_i64)?;
        write_text(file, "creator", concat!("solver ", env!("CARGO_PKG_VERSION")))?;
        write_text(file, "mesh-uuid", mesh_uuid)?;
        let solver_group = file.create_group(SOLVER_GROUP)?;
        write_scalar(&solver_group, "version", FORMAT_VERSION)?;
        fill(file, &solver_group)
    })
}

/// Applies `change` to a copy of the `original` file, or to an empty file, and saves it as `path`.
///
/// The work is done in memory, because HDF5 crashes when the disk fills while it closes a file,
/// and a kill in the middle of a change can leave a file that no longer opens.
pub fn rewrite(
    path: &Path,
    original: Option<&Path>,
    change: impl FnOnce(&File) -> Result<()>,
) -> Result<(), WriteError> {
    hdf5::silence_errors(true);
    let build = |name: &Path| {
        let mut options = File::with_options();
        options.fapl().core_options(IMAGE_INCREMENT, false).file_locking(false);
        options.fapl().libver_bounds(LibraryVersion::Earliest, LibraryVersion::V110);
        let file = original.map_or_else(|| options.create(name), |path| options.open_rw(path))?;
        change(&file)?;
        file_image(&file)
    };
    replace(path, |temporary| {
        let bytes = build(temporary).map_err(|error| io::Error::other(error.to_string()))?;
        std::fs::write(temporary, bytes)
    })
}

/// The bytes of an open file.
fn file_image(file: &File) -> Result<Vec<u8>> {
    file.flush()?;
    let copy = |buffer: *mut u8, length| {
        // SAFETY: the buffer is null, which asks only for the size, or has `length` bytes.
        sync(|| h5check(unsafe { H5Fget_file_image(file.id(), buffer.cast(), length) }))
    };
    let mut bytes = vec![0; copy(std::ptr::null_mut(), 0)? as usize];
    copy(bytes.as_mut_ptr(), bytes.len())?;
    Ok(bytes)
}

/// The group `/solver`, which PyFR's files lack.
pub fn solver_group(file: &File) -> Result<Option<Group>> {
    if !file.link_exists(SOLVER_GROUP) {
        let is_ours = read_text(file, "creator").is_ok_and(|name| name.starts_with("solver "));
        return if is_ours { Err("its group `solver` is lost".into()) } else { Ok(None) };
    }
    let group = file.group(SOLVER_GROUP)?;
    let version: u32 = read_scalar(&group, "version")?;
    if version != FORMAT_VERSION {
        return Err(format!("it has format version {version}, which needs a newer solver").into());
    }
    Ok(Some(group))
}

/// Opens a dataset, unless its shape claims more data than the file can hold.
pub fn dataset(group: &Group, name: &str) -> Result<Dataset> {
    let dataset = group.dataset(name).map_err(|_| format!("it has no dataset `{name}`"))?;
    let ratio = if dataset.filters().is_empty() { 1 } else { MAX_COMPRESSION };
    let lengths = dataset.get_shape()?;
    let entry_bytes = dataset.dtype()?.size();
    let bytes = lengths.iter().fold(entry_bytes, |n, &length| n.saturating_mul(length.max(1)));
    if bytes as u64 > dataset.file()?.size().saturating_mul(ratio) {
        let cause = format!("`{name}` announces {lengths:?} entries, more than the file holds");
        return Err(cause.into());
    }
    Ok(dataset)
}

/// The paths of all datasets under `group`.
pub fn dataset_names(group: &Group) -> Result<Vec<String>> {
    let mut names: Vec<_> = group.datasets()?.iter().map(|dataset| dataset.name()).collect();
    for inner in group.groups()? {
        names.extend(dataset_names(&inner)?);
    }
    Ok(names)
}

/// The native-endian bytes of a dataset's entries.
pub fn read_bytes(dataset: &Dataset) -> Result<Vec<u8>> {
    read_as(dataset, &dataset.dtype()?.to_descriptor()?)
}

pub fn read_scalar<T: H5Type>(group: &Group, name: &str) -> Result<T> {
    dataset(group, name)?.read_scalar()
}

pub fn write_scalar<T: H5Type>(group: &Group, name: &str, value: T) -> Result<()> {
    group.new_dataset::<T>().create(name)?.write_scalar(&value)
}

/// Writes an array, and creates its parent groups.
pub fn write_array<T: H5Type, D: ndarray::Dimension>(
    group: &Group,
    name: &str,
    values: ArrayView<T, D>,
) -> Result<Dataset> {
    group.new_dataset_builder().packed(true).with_data(values).create(name)
}

pub fn write_attribute<T: H5Type>(target: &Dataset, name: &str, data: ArrayView2<T>) -> Result<()> {
    target.new_attr_builder().with_data(data).create(name).map(drop)
}

/// The strings of a dataset, of fixed or variable length.
pub fn read_texts(group: &Group, name: &str) -> Result<Vec<String>> {
    use TypeDescriptor::{FixedAscii, FixedUnicode, VarLenAscii, VarLenUnicode};
    let dataset = dataset(group, name)?;
    let texts = match dataset.dtype()?.to_descriptor()? {
        VarLenAscii => dataset.read_raw::<types::VarLenAscii>()?.iter().map(decode).collect(),
        VarLenUnicode => dataset.read_raw::<types::VarLenUnicode>()?.iter().map(decode).collect(),
        fixed @ (FixedAscii(length) | FixedUnicode(length)) if length > 0 => {
            read_as::<u8>(&dataset, &fixed)?.chunks(length).map(decode).collect()
        }
        _ => return Err(format!("`{name}` is not text").into()),
    };
    Ok(texts)
}

/// The text before the first NUL byte, with which fixed-length strings are padded.
fn decode(bytes: impl AsRef<[u8]>) -> String {
    let text = bytes.as_ref().split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}

pub fn read_text(group: &Group, name: &str) -> Result<String> {
    Ok(read_texts(group, name)?.concat())
}

pub fn write_texts(
    group: &Group,
    name: &str,
    shape: impl Dimension,
    texts: &[impl AsRef<str>],
) -> Result<()> {
    let length = texts.iter().map(|text| text.as_ref().len()).fold(1, usize::max);
    let mut bytes = vec![0; texts.len() * length];
    for (padded, text) in bytes.chunks_mut(length).zip(texts) {
        padded[..text.as_ref().len()].copy_from_slice(text.as_ref().as_bytes());
    }
    write_as(group, name, shape, &TypeDescriptor::FixedAscii(length), &bytes).map(drop)
}

pub fn write_text(group: &Group, name: &str, text: &str) -> Result<()> {
    write_texts(group, name, (), &[text])
}

/// A packed compound type with these members.
pub fn record_type(members: &[(&str, TypeDescriptor)]) -> TypeDescriptor {
    let mut record = CompoundType { fields: Vec::new(), size: 0 };
    for (index, (name, kind)) in members.iter().enumerate() {
        record.fields.push(CompoundField::new(name, kind.clone(), record.size, index));
        record.size += kind.size();
    }
    TypeDescriptor::Compound(record)
}

pub fn array_type(item: TypeDescriptor, length: usize) -> TypeDescriptor {
    TypeDescriptor::FixedArray(Box::new(item), length)
}

/// Types for which every bit pattern is a valid value.
pub trait AnyBitPattern: H5Type + Copy + Default {}
impl AnyBitPattern for u8 {}
impl AnyBitPattern for i64 {}
impl AnyBitPattern for [f64; 2] {}

pub fn member_type(dataset: &Dataset, name: &str) -> Result<TypeDescriptor> {
    let fields = match dataset.dtype()?.to_descriptor()? {
        TypeDescriptor::Compound(record) => record.fields,
        _ => Vec::new(),
    };
    let field = fields.into_iter().find(|field| field.name == name);
    Ok(field.ok_or_else(|| format!("`{}` has no member `{name}`", dataset.name()))?.ty)
}

/// One member of each record, converted to `T`.
pub fn read_member<T: AnyBitPattern>(dataset: &Dataset, name: &str) -> Result<Vec<T>> {
    read_member_as(dataset, name, T::type_descriptor())
}

/// One member of each record, converted to the type `member`, which is made of `T`s.
pub fn read_member_as<T: AnyBitPattern>(
    dataset: &Dataset,
    name: &str,
    member: TypeDescriptor,
) -> Result<Vec<T>> {
    // HDF5 would silently leave a missing member unfilled.
    member_type(dataset, name)?;
    read_as(dataset, &record_type(&[(name, member)]))
}

fn read_as<T: AnyBitPattern>(dataset: &Dataset, entry: &TypeDescriptor) -> Result<Vec<T>> {
    let memory_type = Datatype::from_descriptor(entry)?;
    let count: usize = dataset.get_shape()?.iter().product();
    let mut values = vec![T::default(); count * memory_type.size().div_ceil(size_of::<T>())];
    let (id, type_id, buffer) = (dataset.id(), memory_type.id(), values.as_mut_ptr().cast());
    // SAFETY: the buffer has room for every entry of the dataset in the memory type, any bytes are
    // a valid `T`, and `sync` holds the library's lock.
    sync(|| h5check(unsafe { H5Dread(id, type_id, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer) }))?;
    Ok(values)
}

/// Writes a dataset from the native-endian bytes of its entries, whose type holds no pointers.
pub fn write_as(
    group: &Group,
    name: &str,
    shape: impl Dimension,
    entry: &TypeDescriptor,
    bytes: &[u8],
) -> Result<Dataset> {
    let memory_type = Datatype::from_descriptor(entry)?;
    assert_eq!(bytes.len(), shape.size() * memory_type.size(), "the entries of `{name}`");
    let builder = group.new_dataset_builder().packed(true).empty_as(entry);
    let dataset = builder.shape(shape.dims()).create(name)?;
    let (id, type_id, buffer) = (dataset.id(), memory_type.id(), bytes.as_ptr().cast());
    // SAFETY: the buffer holds every entry of the dataset, as asserted, and `sync` holds the lock.
    sync(|| h5check(unsafe { H5Dwrite(id, type_id, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer) }))?;
    Ok(dataset)
}
