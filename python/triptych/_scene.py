"""Scenes, and the objects in them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any, Self, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _native
from ._arrays import Floats, StrPath
from ._camera import Camera
from ._light import Light
from ._material import Material
from ._model import LoadOptions, Model, Source
from ._warnings import warn


@dataclasses.dataclass(eq=False)
class _State:
    """What has been set of an object, which is all that a pickle needs to make it again."""

    model: Model
    has_lights: bool
    pose: Floats
    is_visible: bool = True
    materials: dict[int, Material] = dataclasses.field(default_factory=dict)
    time: tuple[float, str | None] | None = None


class Object:
    """A model with a place in a scene. `Scene.add` makes one."""

    __slots__ = ("_scene", "_state")

    def __init__(self, scene: Scene, state: _State) -> None:
        self._scene, self._state = scene, state

    @property
    def id(self) -> int:
        """The object's value in the output "object": its index in `Scene.objects`."""
        self._handle()
        return list(self._scene._handles).index(self._state)

    @property
    def model(self) -> Model:
        """The model, which `Scene.add` takes to make another instance."""
        return self._state.model

    @property
    def pose(self) -> Floats:
        """The 4×4 model-to-world matrix, which may scale too. To change it, assign a whole one."""
        return _arrays.read_only(self._state.pose.copy())

    @pose.setter
    def pose(self, pose: ArrayLike) -> None:
        matrix = _arrays.matrix("pose", pose)
        self._scene._native.set_pose(self._handle(), matrix.tolist())
        self._state.pose = matrix

    @property
    def bounds(self) -> Floats:
        """The minimum and maximum corners of the bounding box at `pose`, as 2×3."""
        scene = Scene()
        scene._place(dataclasses.replace(self._state, is_visible=True, materials={}))
        return scene.bounds

    @property
    def visible(self) -> bool:
        """Whether the object is drawn. A hidden one keeps its `id`."""
        return self._state.is_visible

    @visible.setter
    def visible(self, is_visible: bool) -> None:
        self._scene._native.set_visible(self._handle(), bool(is_visible))
        self._state.is_visible = bool(is_visible)

    @property
    def materials(self) -> tuple[Material, ...]:
        """The material of each slot. Other objects of the same model have their own."""
        own = self._state.materials
        return tuple(own.get(slot, other) for slot, other in enumerate(self.model.materials))

    @materials.setter
    def materials(self, materials: Iterable[Material]) -> None:
        given, count = list(materials), self.model._native.slots()
        if len(given) != count:
            raise ValueError(f"the object has {count} material slots, not {len(given)}")
        for slot, material in enumerate(given):
            self._set_material(material, [slot])

    @property
    def material(self) -> Material:
        """The material of the first slot. Assigning one puts it into every slot."""
        return self.materials[0]

    @material.setter
    def material(self, material: Material) -> None:
        self._set_material(material, list(range(self.model._native.slots())))

    def animate(self, time: float, animation: str | int | None = None) -> None:
        """Poses the object at a time in seconds of an animation: a name, an index or "all"."""
        state = (_arrays.number("time", time), None if animation is None else str(animation))
        self._scene._native.animate(self._handle(), *state)
        self._state.time = state
        if not self.model._native.has_animation(None):
            warn("`animate`: the object has no animations")

    def _set_material(self, material: Material, slots: list[int]) -> None:
        if not isinstance(material, Material):
            raise TypeError(f"expected a Material, not {material!r:.40}")
        if material.base_color_texture and self.model._lacks_uvs():
            warn("the material has a texture, and the mesh has no `uvs`, so it shows one texel")
        material._put(self._scene._native, self._handle(), slots)
        self._state.materials.update(dict.fromkeys(slots, material))

    def _handle(self) -> _native.ObjectId:
        if self._state not in self._scene._handles:
            raise ValueError("the object has been removed from its scene")
        return self._scene._handles[self._state]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Object) and self._state is other._state

    def __hash__(self) -> int:
        return id(self._state)

    def __reduce__(self) -> tuple[Any, ...]:
        return Object, (self._scene, self._state)

    def __repr__(self) -> str:
        return f"<Object {self.id if self._state in self._scene._handles else '(removed)'}>"


class Scene:
    """Objects and lights. A renderer redoes only what has changed since its last picture."""

    __slots__ = ("__weakref__", "_handles", "_lights", "_native")

    def __init__(self) -> None:
        self._native = _native.Scene()
        self._handles: dict[_State, _native.ObjectId] = {}
        self._lights: list[tuple[Light, _native.LightId]] = []

    @classmethod
    def load(cls, path: StrPath, **options: Unpack[LoadOptions]) -> Self:
        """A scene of one model's file."""
        scene = cls()
        scene.add(path, **options)
        return scene

    @classmethod
    def built_in(cls) -> Self:
        """The courtyard that comes with Triptych."""
        scene = cls()
        scene.add(Model(None))
        return scene

    @overload
    def add(self, source: Light) -> Light: ...
    @overload
    def add(
        self,
        source: Model | Source,
        pose: ArrayLike | None = None,
        *,
        material: Material | None = None,
        lights: bool = True,
        **options: Unpack[LoadOptions],
    ) -> Object: ...
    def add(
        self,
        source: Light | Model | Source,
        pose: ArrayLike | None = None,
        *,
        material: Material | None = None,
        lights: bool = True,
        **options: Unpack[LoadOptions],
    ) -> Object | Light:
        """Adds a light, or an object of a file, a `Model`, a `Mesh`, or a trimesh mesh or scene.

        `lights=False` leaves out the lights that come with a file.
        """
        if isinstance(source, Light):
            if pose is not None or material is not None or options:
                raise TypeError("a light has its own position and direction, and takes no options")
            self._lights.append((source, self._native.add_light(source)))
            return source
        if isinstance(source, Camera):
            raise TypeError("a camera is no part of a scene: pass it to `render`")
        if source is None:
            raise TypeError("expected a path, a Model, a Mesh or a Light, not None")
        if isinstance(source, Model) and options:
            raise TypeError(f"`{next(iter(options))}` is only for a model's file")
        model = source if isinstance(source, Model) else Model(source, **options)
        matrix = np.eye(4) if pose is None else _arrays.matrix("pose", pose)
        materials = model._given_materials()
        if material is not None:
            materials = dict.fromkeys(range(model._native.slots()), material)
        return self._place(_State(model, bool(lights), matrix, materials=materials))

    def remove(self, part: Object | Light) -> None:
        """Removes an object or a light. The objects after it get lower IDs."""
        if isinstance(part, Object) and part._state in self._handles:
            self._native.remove(self._handles.pop(part._state))
        elif isinstance(part, Light) and part in self.lights:
            self._native.remove_light(self._lights.pop(self.lights.index(part))[1])
        else:
            raise ValueError(f"{part!r} is not in this scene")

    def animate(self, time: float, animation: str | int | None = None) -> None:
        """Poses every object that has the animation, at a time in seconds."""
        state = (_arrays.number("time", time), None if animation is None else str(animation))
        self._native.animate(None, *state)
        for each in self._handles:
            if each.model._native.has_animation(state[1]):
                each.time = state
        if not self.animations:
            warn("`animate`: the scene has no animations")

    @property
    def objects(self) -> tuple[Object, ...]:
        """The objects, in the order that they were added."""
        return tuple(Object(self, state) for state in self._handles)

    @property
    def lights(self) -> tuple[Light, ...]:
        """The lights that have been added. Assigning replaces them."""
        return tuple(light for light, _ in self._lights)

    @lights.setter
    def lights(self, lights: Iterable[Light]) -> None:
        given = list(lights)
        for light in given:
            _native.Scene().add_light(light)
        while self._lights:
            self._native.remove_light(self._lights.pop()[1])
        for light in given:
            self.add(light)

    @property
    def bounds(self) -> Floats:
        """The minimum and maximum corners of the visible objects' bounding box, as 2×3."""
        return np.array(self._native.bounds())

    @property
    def animations(self) -> dict[str, float]:
        """Each animation's duration in seconds, by its name."""
        return dict(self._native.animations())

    @property
    def cameras(self) -> list[str]:
        """The names of the models' own cameras, for `Camera(name=...)`."""
        return self._native.cameras()

    @property
    def variants(self) -> list[str]:
        """The names of the models' material variants."""
        return self._native.variants()

    def _place(self, state: _State) -> Object:
        """Makes the object of a state, or on an error leaves the scene as it was."""
        self._handles[state] = self._native.add(state.model._native, state.has_lights)
        placed = Object(self, state)
        try:
            placed.pose, placed.visible = state.pose, state.is_visible
            for slot, material in list(state.materials.items()):
                placed._set_material(material, [slot])
            if state.time is not None:
                self._native.animate(self._handles[state], *state.time)
        except BaseException:
            self.remove(placed)
            raise
        return placed

    def __copy__(self) -> Self:
        """A scene that shares this one's geometry, and is edited apart from it."""
        scene = type(self)()
        scene._native, scene._lights = self._native.copy(), self._lights.copy()
        for state, handle in self._handles.items():
            scene._handles[dataclasses.replace(state, materials=state.materials.copy())] = handle
        return scene

    def __getstate__(self) -> dict[str, Any]:
        return {"objects": list(self._handles), "lights": self.lights}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Scene.__init__(self)
        for each in state["objects"]:
            self._place(each)
        self.lights = state["lights"]

    def __repr__(self) -> str:
        return f"<Scene of {len(self._handles)} objects, {self._native.triangles()} triangles>"
