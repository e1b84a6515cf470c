extends Polygon2D
## A ship. Its player moves it, and the host keeps its score.

const SPEED := 220.0
const FIELD := Rect2(0, 0, 800, 480)

var score := 0

@onready var _motion: MeshMotion = $Motion


func _ready() -> void:
	var id := name.to_int()
	_motion.set_multiplayer_authority(id)
	color = Color.from_hsv(id % 360 / 360.0, 0.6, 1.0)
	position = FIELD.get_center() + Vector2.from_angle(id) * 150.0


func _process(delta: float) -> void:
	if not _motion.is_multiplayer_authority():
		return
	var direction := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	if direction:
		position = (position + direction * SPEED * delta).clamp(FIELD.position, FIELD.end)
		rotation = lerp_angle(rotation, direction.angle(), minf(12.0 * delta, 1.0))


@rpc("call_local", "reliable")
func cheer() -> void:
	create_tween().tween_property(self, "scale", Vector2.ONE, 0.3).from(Vector2.ONE * 1.6)
