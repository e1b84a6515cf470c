//! From longitude and latitude to metres, on a sphere.

use super::path::{Point, distance};

const EARTH_RADIUS_METRES: f64 = 6_371_008.8;
/// A jet covers this many degrees in a second. In metres, it is no movement to speak of.
const FASTEST_DEGREES: f64 = 0.003;

/// Whether coordinates that have no unit lie where people live, and creep as only degrees do.
pub fn looks_like_degrees(points: impl Iterator<Item = Point> + Clone, seconds: f64) -> bool {
    let mut flat = points.map(|[x, y, _]| [x, y, 0.0]);
    let length: f64 = flat.clone().zip(flat.clone().skip(1)).map(|(a, b)| distance(a, b)).sum();
    let is_inhabited = flat.next().is_some_and(|[x, y, _]| (10.0..=180.0).contains(&x.abs().max(y.abs())));
    is_inhabited && length > 0.0 && length < FASTEST_DEGREES * seconds
}

/// Metres east and north, on the plane that touches the globe at `origin`. Takes longitude and latitude
/// in radians, and leaves the height as it is.
pub fn project([longitude, latitude, height]: Point, origin: Point) -> Point {
    let (sine, cosine) = (longitude - origin[0]).sin_cos();
    let north = origin[1].cos() * latitude.sin() - origin[1].sin() * latitude.cos() * cosine;
    [EARTH_RADIUS_METRES * latitude.cos() * sine, EARTH_RADIUS_METRES * north, height]
}
