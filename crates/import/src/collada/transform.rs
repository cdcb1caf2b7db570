//! The transform of a `<node>`: the product of its transform elements, in their order.

use anyhow::Result;
use glam::{DAffine3, DMat3, DMat4, DVec3};

use super::document::Tag;

pub(super) fn of_node(node: Tag) -> Result<DAffine3> {
    node.children().try_fold(DAffine3::IDENTITY, |so_far, child| {
        Ok(so_far * child.locate(|| of_element(child))?)
    })
}

/// Converts a matrix that is written row by row.
pub(super) fn from_rows(numbers: [f64; 16]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array(&numbers).transpose())
}

/// The transform of one child of a node, which is the identity if it is no transform element.
fn of_element(element: Tag) -> Result<DAffine3> {
    let mut words = element.words();
    Ok(match element.name() {
        "matrix" => from_rows(words.numbers()?),
        "translate" => DAffine3::from_translation(words.numbers()?.into()),
        "scale" => DAffine3::from_scale(words.numbers()?.into()),
        "rotate" => {
            let (axis, angle) = (DVec3::from(words.numbers()?), words.number()?.to_radians());
            axis.try_normalize()
                .map_or(DAffine3::IDENTITY, |axis| DAffine3::from_axis_angle(axis, angle))
        }
        "lookat" => {
            let [eye, target, up] =
                [words.numbers()?, words.numbers()?, words.numbers()?].map(DVec3::from);
            let back = (eye - target).normalize_or(DVec3::Z);
            let right = up.cross(back).normalize_or(back.any_orthonormal_vector());
            DAffine3::from_cols(right, back.cross(right), back, eye)
        }
        "skew" => {
            // As in RenderMan, points shift along one axis until the other has turned by the angle.
            let angle = words.number()?.to_radians();
            let [turned, along] = [words.numbers()?, words.numbers()?]
                .map(|axis| DVec3::from(axis).normalize_or_zero());
            let across = (turned - along * turned.dot(along)).normalize_or_zero();
            let before = turned.dot(along).atan2(turned.dot(across));
            let shift = along * ((before + angle).tan() - before.tan());
            let shear = DMat3::from_cols(shift * across.x, shift * across.y, shift * across.z);
            DAffine3::from_mat3(DMat3::IDENTITY + shear)
        }
        _ => DAffine3::IDENTITY,
    })
}
