//! The three arched walls, with their columns, tiles, balustrades and lanterns.

use std::f32::consts::{FRAC_PI_2, PI};

use glam::{Affine3A, Vec2, Vec3};

use super::surfaces::{Surfaces, TEAL, star};
use super::tiles::{Glaze, Tiling};
use super::{at, rotation_y, scaled};
use crate::model::geometry::{Geometry, outline, resample, rounded, steps};
use crate::model::texture::{color, hex, metallic_roughness_map};
use crate::model::{Material, Object};
use crate::noise::smoothstep;

const TILE: f32 = 0.2;
/// The width of the moulding around an opening.
const FRAME: f32 = 0.14;

/// A wall with one round-headed opening. It stands about its origin and faces +Z.
pub struct Panel {
    pub half_width: f32,
    pub height: f32,
    pub half_depth: f32,
    radius: f32,
    /// The height at which the arch starts to curve.
    spring: f32,
}

const CENTRE: Panel =
    Panel { half_width: 1.7, height: 3.62, half_depth: 0.22, radius: 0.96, spring: 2.05 };
pub const WING: Panel =
    Panel { half_width: 1.3, height: 2.92, half_depth: 0.15, radius: 0.56, spring: 1.75 };
const WALL_Z: f32 = -1.45;

/// Where the left (-1) or right (1) wing stands.
pub fn wing(side: f32) -> Affine3A {
    let hinge = at(side * (CENTRE.half_width - 0.04), 0.0, WALL_Z);
    hinge * rotation_y(-side * 0.4) * at(side * WING.half_width, 0.0, 0.0)
}

pub fn objects(surfaces: &Surfaces, tiling: &mut Tiling) -> Vec<Object> {
    let (centre, wings) = (at(0.0, 0.0, WALL_Z), [wing(-1.0), wing(1.0)]);
    let mut objects = Vec::new();
    let mut columns = Vec::new();
    for (panel, transform) in [(&CENTRE, centre), (&WING, wings[0]), (&WING, wings[1])] {
        for (turn, shade) in [(0.0, 160), (PI, 96)] {
            let face = transform * rotation_y(turn) * at(0.0, 0.0, panel.half_depth);
            let wall = Object::new("wall", panel.face(), &surfaces.plaster);
            objects.push(wall.at([face]).bake_occlusion_map(shade, shade));
            panel.tile(face, tiling);
            let column = |side: f32| {
                face * at(side * (panel.radius + 0.05), 0.0, 0.1) * scaled(panel.spring)
            };
            columns.extend([-1.0, 1.0].map(column));
            let end = transform * rotation_y(turn + FRAC_PI_2) * at(0.0, 0.0, panel.half_width);
            objects.push(
                Object::new("wall end", panel.end(), &surfaces.plaster)
                    .at([end])
                    .bake_occlusion_map(8, 64),
            );
        }
    }
    for (panel, transforms) in [(&CENTRE, &[centre][..]), (&WING, &wings)] {
        objects.extend(panel.mouldings(surfaces, transforms));
    }
    objects.push(
        Object::new("column", column(), &surfaces.marble).at(columns).bake_occlusion_map(24, 128),
    );
    objects.extend(balustrades(surfaces, wings));
    objects.extend(lanterns(surfaces, wings));
    objects
}

impl Panel {
    /// The curve of the arch, from left to right.
    fn arch(&self, count: usize) -> impl DoubleEndedIterator<Item = Vec2> {
        steps(count).map(|t| Vec2::from_angle(PI * (1.0 - t)) * self.radius + Vec2::Y * self.spring)
    }

    fn face(&self) -> Geometry {
        let up_to_top = |bottom: Vec<Vec2>| {
            let top = bottom.iter().map(|p| Vec3::new(p.x, self.height, 0.0)).collect();
            Geometry::grid(&[top, bottom.iter().map(|p| p.extend(0.0)).collect()])
        };
        let pier = up_to_top(vec![Vec2::X * self.radius, Vec2::X * self.half_width]);
        up_to_top(self.arch(16).collect())
            .join(&pier, Affine3A::IDENTITY)
            .join(&pier, at(-self.radius - self.half_width, 0.0, 0.0))
            .project(|p| Vec2::new(p.x, -p.y), 2.5)
    }

    fn end(&self) -> Geometry {
        let point = |u: f32, v: f32| {
            Vec3::new((2.0 * u - 1.0) * self.half_depth, (1.0 - v) * self.height, 0.0)
        };
        Geometry::surface(1, 1, point).project(|p| Vec2::new(p.x, -p.y), 2.5)
    }

    /// Lays the tiles: a dado on each pier, and a frieze under the cornice.
    fn tile(&self, face: Affine3A, tiling: &mut Tiling) {
        for (row, column) in (0..5).flat_map(|row| (0..3).map(move |column| (row, column))) {
            let glaze = match row {
                4 => Glaze::Navy,
                _ => [Glaze::Teal, Glaze::Ivory][(row + column) % 2],
            };
            let x = self.radius + FRAME + (column as f32 + 0.5) * TILE;
            for x in [-x, x] {
                tiling.lay(glaze, face * at(x, (row as f32 + 0.5) * TILE, 0.0), TILE);
            }
        }
        for column in 0..(2.0 * self.half_width / TILE).round() as usize {
            let x = (column as f32 + 0.5) * TILE - self.half_width;
            let glaze = [Glaze::Teal, Glaze::Navy][column % 2];
            tiling.lay(glaze, face * at(x, self.height - 0.5 * TILE, 0.0), TILE);
        }
    }

    /// The frame of the opening, the cornice, and its roof.
    fn mouldings(&self, surfaces: &Surfaces, transforms: &[Affine3A]) -> [Object; 3] {
        let depth = self.half_depth;
        let front = [
            [-0.02, depth + 0.03],
            [0.05, depth + 0.03],
            [0.06, depth + 0.07],
            [FRAME, depth + 0.07],
            [FRAME, depth - 0.01],
        ];
        let section: Vec<_> = front.iter().rev().map(|&[x, y]| [x, -y]).chain(front).collect();
        // The frame is swept in the horizontal plane, then rotated upright.
        let mut path = vec![Vec2::X * self.radius];
        path.extend(self.arch(28).rev().chain([Vec2::NEG_X * self.radius]));
        let path: Vec<_> = path.iter().map(|p| Vec3::new(p.x, 0.0, -p.y)).collect();
        let frame = Geometry::sweep(&rounded(&section, 0.012, 1), &resample(&path, 56));
        let stand = Affine3A::from_rotation_x(FRAC_PI_2);

        let eaves = outline(Vec2::new(self.half_width, depth), 0.01, 2);
        let cornice =
            [[0.0, 0.16], [0.13, 0.16], [0.13, 0.1], [0.06, 0.07], [0.04, 0.0], [-0.01, 0.0]];
        let cornice = Geometry::sweep(&rounded(&cornice, 0.012, 2), &eaves);
        let ring = |scale: Vec3, y: f32| eaves.iter().map(|&p| p * scale + Vec3::Y * y).collect();
        let overhang = Vec3::new(1.0 + 0.09 / self.half_width, 1.0, 1.0 + 0.09 / depth);
        let ridge = ring(Vec3::new(0.9, 1.0, 0.002), 0.27);
        let roof = Geometry::grid(&[ridge, ring(overhang, 0.19), ring(overhang, 0.15)]);
        let on_top = || transforms.iter().map(|&transform| transform * at(0.0, self.height, 0.0));
        [
            Object::new("arch", frame.repeat(4.0, 0.5), &surfaces.marble)
                .at(transforms.iter().map(|&transform| transform * stand))
                .bake_occlusion_map(128, 32),
            Object::new("cornice", cornice, &Material::dielectric(hex(0xf0e8da), 0.45))
                .at(on_top())
                .bake_occlusion_map(64, 16),
            Object::new("roof", roof, &Material::dielectric(hex(TEAL), 0.35)).at(on_top()),
        ]
    }
}

/// A twisted column, of height 1.
fn column() -> Geometry {
    let capital = [
        [0.0, 1.0],
        [0.07, 1.0],
        [0.07, 0.975],
        [0.045, 0.95],
        [0.036, 0.915],
        [0.05, 0.905],
        [0.034, 0.89],
    ];
    let base = [[0.034, 0.09], [0.052, 0.075], [0.042, 0.055], [0.064, 0.04], [0.064, 0.0]];
    let mut profile = rounded(&capital, 0.008, 2);
    profile.extend(steps(64).map(|t| Vec2::new(0.034, 0.88 - 0.78 * t)));
    profile.extend(rounded(&base, 0.008, 2));
    Geometry::carved(&profile, 24, |angle, y| {
        let shaft = smoothstep(0.09, 0.12, y) * smoothstep(0.89, 0.86, y);
        1.0 + 0.2 * shaft * (3.0 * angle + 80.0 * y).sin()
    })
}

fn balustrades(surfaces: &Surfaces, wings: [Affine3A; 2]) -> [Object; 2] {
    let profile = [
        [0.055, 0.66],
        [0.055, 0.61],
        [0.02, 0.58],
        [0.03, 0.42],
        [0.09, 0.2],
        [0.02, 0.1],
        [0.06, 0.06],
        [0.06, 0.0],
    ];
    let baluster = Geometry::lathe(&rounded(&profile, f32::INFINITY, 4), 16);
    let row = |wing| (-2..=2).map(move |n| wing * at(0.2 * n as f32, 0.0, 0.0));
    let section = [[-0.09, 0.65], [-0.09, 0.73], [0.09, 0.73], [0.09, 0.65], [-0.09, 0.65]];
    let rail = Geometry::sweep(
        &rounded(&section, 0.02, 2),
        &[-1.0, 1.0].map(|x| Vec3::X * x * WING.radius),
    );
    [
        Object::new("baluster", baluster, &surfaces.marble)
            .at(wings.into_iter().flat_map(row))
            .bake_occlusion_map(16, 32),
        Object::new("rail", rail, &surfaces.marble).at(wings).bake_occlusion_map(32, 16),
    ]
}

/// Globes of fretted brass, lit from within.
fn lanterns(surfaces: &Surfaces, wings: [Affine3A; 2]) -> [Object; 2] {
    let is_pane = |uv: Vec2| {
        let cell = (uv * Vec2::new(1.0, 5.0)).fract() - 0.5;
        star(cell, 0.34).abs() > 0.04 && (0.2..0.8).contains(&uv.y)
    };
    let glow = |uv: Vec2| match is_pane(uv) {
        true => hex(0xffe2a0).lerp(hex(0xff9a30), smoothstep(0.0, 0.32, (uv.y - 0.52).abs())),
        false => Vec3::ZERO,
    };
    let size = [48, 240];
    let shell = color("lantern", size, |uv| hex(if is_pane(uv) { 0x9a7440 } else { 0xb98a48 }));
    let mut fretted = Material::textured(shell, 1.0).with_metallic_roughness_map(
        metallic_roughness_map("lantern finish", size, |uv| (f32::from(!is_pane(uv)), 0.35)),
    );
    fretted.emissive_map = Some(color("lantern glow", size, glow));

    let profile = [
        [0.0, 0.36],
        [0.04, 0.3],
        [0.06, 0.22],
        [0.23, 0.1],
        [0.23, -0.12],
        [0.05, -0.22],
        [0.03, -0.29],
        [0.0, -0.34],
    ];
    let globe = Geometry::lathe(&rounded(&profile, f32::INFINITY, 4), 24).repeat(8.0, 1.0);
    let height = 1.62;
    let rod = [Vec2::new(0.009, WING.spring + WING.radius - height), Vec2::new(0.009, 0.33)];
    let hung = wings.map(|wing| wing * at(0.0, height, 0.0));
    [
        Object::new("lantern", globe, &fretted).at(hung),
        Object::new("lantern rod", Geometry::lathe(&rod, 8), &surfaces.brass).at(hung),
    ]
}
