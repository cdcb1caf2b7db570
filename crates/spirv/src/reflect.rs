//! Reflection: a module's descriptors, entry points and memory, and the names of its source files.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use rspirv::spirv::{
    BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, Op, SourceLanguage, StorageClass,
};

use crate::Module;
use crate::instruction::{Id, Instruction, encode, encode_string};

/// A variable that is bound to descriptors.
pub struct Descriptor {
    pub name: String,
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    pub is_array: bool,
    /// The array's length, unless it is a runtime array.
    pub length: Option<u32>,
    /// SPIR-V's number for a storage image's format; otherwise 0.
    pub image_format: u32,
}

/// The kinds of descriptor that the bindless set has, in the order of its bindings, and any other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DescriptorKind {
    Texture2d,
    Sampler,
    StorageImage2d,
    StorageBuffer,
    AccelerationStructure,
    Other,
}

/// A module's entry point for one stage.
pub struct EntryPoint {
    pub name: String,
    /// The workgroup's size, which is 1 each way in a stage that has none.
    pub local_size: [u32; 3],
    /// The most vertices and primitives that a mesh shader emits.
    pub mesh_outputs: [u32; 2],
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
}

/// An input or an output variable that has a location.
#[derive(PartialEq)]
pub struct Varying {
    pub location: u32,
    /// The type and the number of its components, if it is a scalar, a vector or an array of those.
    components: Option<(Op, u32)>,
}

impl<'a> Module<'a> {
    pub fn globals(&self) -> &[Instruction<'a>] {
        &self.instructions[..self.global_count]
    }

    /// The first operand of each decoration of this kind, by its target.
    pub(crate) fn decoration_values(&self, decoration: Decoration) -> BTreeMap<Id, u32> {
        let matching = self
            .globals()
            .iter()
            .filter(|inst| inst.op == Op::Decorate && inst.word(1) == decoration as u32);
        matching.map(|inst| (inst.word(0), inst.word(2))).collect()
    }

    /// The global variables of a storage class, each with the type that it points to.
    fn variables(&self, class: StorageClass) -> impl Iterator<Item = (Id, &Instruction<'a>)> {
        let matching = self
            .globals()
            .iter()
            .filter(move |inst| inst.op == Op::Variable && inst.word(0) == class as u32);
        matching
            .filter_map(|inst| Some((inst.id, self.definition(self.definition(inst.ty)?.word(1))?)))
    }

    pub fn descriptors(&self) -> BTreeMap<Id, Descriptor> {
        let [sets, bindings] = [Decoration::DescriptorSet, Decoration::Binding]
            .map(|which| self.decoration_values(which));
        let classes =
            [StorageClass::UniformConstant, StorageClass::Uniform, StorageClass::StorageBuffer];
        let variables = classes
            .into_iter()
            .flat_map(|class| self.variables(class).map(move |(id, ty)| (class, id, ty)));
        let descriptors = variables.map(|(class, id, ty)| {
            let is_array = matches!(ty.op, Op::TypeArray | Op::TypeRuntimeArray);
            let element = self.definition(ty.word(0)).filter(|_| is_array).unwrap_or(ty);
            let is_plain_2d = element.word(1) == Dim::Dim2D as u32
                && element.word(3) == 0
                && element.word(4) == 0;
            let kind = match element.op {
                Op::TypeImage if is_plain_2d && element.word(5) == 2 => {
                    DescriptorKind::StorageImage2d
                }
                Op::TypeImage if is_plain_2d => DescriptorKind::Texture2d,
                Op::TypeSampler => DescriptorKind::Sampler,
                Op::TypeAccelerationStructureKHR => DescriptorKind::AccelerationStructure,
                Op::TypeStruct
                    if class == StorageClass::StorageBuffer
                        || self.is(element.id, Decoration::BufferBlock) =>
                {
                    DescriptorKind::StorageBuffer
                }
                _ => DescriptorKind::Other,
            };
            let [set, binding] =
                [&sets, &bindings].map(|values| values.get(&id).copied().unwrap_or(0));
            let descriptor = Descriptor {
                name: self
                    .given_name(id)
                    .unwrap_or_else(|| format!("set {set}, binding {binding}")),
                set,
                binding,
                kind,
                is_array,
                length: self.constant(ty.word(1)).filter(|_| ty.op == Op::TypeArray),
                image_format: if kind == DescriptorKind::StorageImage2d {
                    element.word(6)
                } else {
                    0
                },
            };
            (id, descriptor)
        });
        descriptors.collect()
    }

    /// The entry point of a stage. Of several, it is the one called `name`.
    pub fn entry_point(&self, stage: ExecutionModel, name: &str) -> Result<EntryPoint> {
        let all = Vec::from_iter(
            self.globals()
                .iter()
                .filter(|inst| inst.op == Op::EntryPoint && inst.word(0) == stage as u32),
        );
        let entry = all.iter().find(|entry| all.len() == 1 || entry.string(2) == name);
        let entry = entry.with_context(|| match all.len() {
            0 => format!("it has no {stage:?} entry point"),
            _ => format!("it has several {stage:?} entry points, and none is called {name}"),
        })?;
        let mode = |mode: ExecutionMode| {
            let mut modes = self
                .globals()
                .iter()
                .filter(|inst| matches!(inst.op, Op::ExecutionMode | Op::ExecutionModeId));
            modes.rfind(|inst| inst.operands.starts_with(&[entry.word(1), mode as u32]))
        };
        ensure!(
            mode(ExecutionMode::LocalSizeId).is_none(),
            "LocalSizeId needs Vulkan 1.3; compile it for Vulkan 1.2"
        );
        let (name, locations) = (entry.string(2), self.decoration_values(Decoration::Location));
        let interface = entry.words_from(3 + name.len() / 4);
        let locations_of = |class| {
            let own = self.variables(class).filter(|(id, _)| interface.contains(id));
            let varying = |(id, ty)| {
                Some(Varying { location: *locations.get(&id)?, components: self.components(ty) })
            };
            own.filter_map(varying).collect()
        };
        // A constant that is decorated `WorkgroupSize` overrides the execution mode.
        let size_constant = self.globals().iter().find(|inst| {
            self.built_in(inst.id) == Some(BuiltIn::WorkgroupSize) && inst.op != Op::Variable
        });
        let side = |axis: usize| match size_constant {
            _ if matches!(stage, ExecutionModel::Vertex | ExecutionModel::Fragment) => 1,
            Some(size) => self.definition(size.word(axis)).map_or(0, |side| side.word(0)),
            None => mode(ExecutionMode::LocalSize).map_or(1, |size| size.word(2 + axis)),
        };
        Ok(EntryPoint {
            local_size: [0, 1, 2].map(side),
            mesh_outputs: [ExecutionMode::OutputVertices, ExecutionMode::OutputPrimitivesEXT]
                .map(|which| mode(which).map_or(0, |count| count.word(2))),
            inputs: locations_of(StorageClass::Input),
            outputs: locations_of(StorageClass::Output),
            name,
        })
    }

    fn components<'s>(&'s self, mut ty: &'s Instruction<'a>) -> Option<(Op, u32)> {
        let element = |ty: &Instruction| self.definition(ty.word(0));
        while ty.op == Op::TypeArray {
            ty = element(ty).filter(|inner| inner.offset < ty.offset)?;
        }
        match ty.op {
            Op::TypeVector => Some((element(ty)?.op, ty.word(1))),
            Op::TypeInt | Op::TypeFloat => Some((ty.op, 1)),
            _ => None,
        }
    }

    /// Whether the module accesses `PointSize`. glslang declares that member whether or not it is used.
    pub fn uses_point_size(&self) -> bool {
        let point_size = [Decoration::BuiltIn as u32, BuiltIn::PointSize as u32];
        let is_accessed = |block: Id, member: u32| {
            let mut variables = self.variables(StorageClass::Output);
            let variable = variables.find_map(|(id, ty)| (ty.id == block).then_some(id));
            self.instructions.iter().any(|inst| {
                matches!(inst.op, Op::AccessChain | Op::InBoundsAccessChain)
                    && Some(inst.word(0)) == variable
                    && self.constant(inst.word(1)) == Some(member)
            })
        };
        self.globals().iter().any(|inst| match inst.op {
            Op::Decorate => inst.words_from(1) == point_size,
            Op::MemberDecorate => {
                inst.words_from(2) == point_size && is_accessed(inst.word(0), inst.word(1))
            }
            _ => false,
        })
    }

    /// The bytes of each variable of a storage class: by its offsets and strides, or else tightly packed.
    pub fn variable_sizes(&self, class: StorageClass) -> Vec<u64> {
        let (strides, mut offsets) =
            (self.decoration_values(Decoration::ArrayStride), BTreeMap::new());
        let mut sizes = BTreeMap::<Id, u64>::new();
        for inst in self.globals() {
            let size = |id: Id| sizes.get(&id).copied().unwrap_or(0);
            let bytes = match inst.op {
                Op::MemberDecorate if inst.word(2) == Decoration::Offset as u32 => {
                    offsets.insert((inst.word(0), inst.word(1)), u64::from(inst.word(3)));
                    continue;
                }
                Op::TypeBool => 4,
                Op::TypeInt | Op::TypeFloat => u64::from(inst.word(0) / 8),
                Op::TypeVector | Op::TypeMatrix => {
                    size(inst.word(0)).saturating_mul(inst.word(1).into())
                }
                Op::TypeArray => {
                    let length = self.definition(inst.word(1)).map_or(0, |length| length.word(0));
                    strides
                        .get(&inst.id)
                        .map_or(size(inst.word(0)), |&stride| stride.into())
                        .saturating_mul(length.into())
                }
                Op::TypeStruct => (0..).zip(inst.operands).fold(0, |end: u64, (member, &ty)| {
                    end.max(
                        offsets.get(&(inst.id, member)).unwrap_or(&end).saturating_add(size(ty)),
                    )
                }),
                _ => continue,
            };
            sizes.insert(inst.id, bytes);
        }
        self.variables(class).map(|(_, ty)| sizes.get(&ty.id).copied().unwrap_or(0)).collect()
    }

    /// Refuses a module that uses an ID that it does not define.
    pub fn check_ids(&self) -> Result<()> {
        self.instructions.iter().try_for_each(|inst| {
            let undefined = inst
                .ids()
                .into_iter()
                .chain((inst.ty != 0).then_some(inst.ty))
                .find(|&id| self.definition(id).is_none());
            undefined.map_or(Ok(()), |id| {
                anyhow::bail!("it is damaged: {inst} uses %{id}, which is not defined")
            })
        })
    }

    /// A copy of the module's `words`, in which `rename` has renamed each source file. It also gives a file's
    /// text, which is embedded for RenderDoc to show if the compiler has not done so.
    pub fn with_sources<'t>(
        &self,
        words: &[u32],
        rename: impl Fn(&str) -> Option<(&'t str, &'t str)>,
    ) -> Vec<u32> {
        let renamed =
            |id| rename(&self.definition(id).filter(|file| file.op == Op::String)?.string(0));
        let has_text =
            self.globals().iter().any(|inst| inst.op == Op::Source && inst.operands.len() > 3);
        let mut copy = words[..5].to_vec();
        for inst in &self.instructions {
            let start = copy.len();
            match renamed(inst.id) {
                Some((name, text)) => {
                    copy.extend(encode(Op::String, &[vec![inst.id], encode_string(name)].concat()));
                    // An instruction has room for 256 KiB.
                    let text = encode_string(&text[..text.floor_char_boundary(250_000)]);
                    let source = [vec![SourceLanguage::HLSL as u32, 0, inst.id], text].concat();
                    copy.extend(
                        (!has_text).then(|| encode(Op::Source, &source)).into_iter().flatten(),
                    );
                }
                None => copy.extend(inst.words(words)),
            }
            // Tools that are older than Slang refuse its number, and it is a dialect of HLSL.
            if inst.op == Op::Source && inst.word(0) == SourceLanguage::Slang as u32 {
                copy[start + 1] = SourceLanguage::HLSL as u32;
            }
        }
        copy
    }
}
