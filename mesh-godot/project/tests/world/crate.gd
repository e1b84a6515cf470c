extends Node3D
## The host's. Its contents travel only as the data of its spawn.

var contents := 0
var age := 0

@onready var _world: Node = $"../../.."


func describe() -> Dictionary:
	var pose: Array[float] = [position.x, position.y, position.z, basis.x.x, basis.x.y, basis.x.z]
	return {"contents": contents, "age": age, "pose": pose}


func _physics_process(delta: float) -> void:
	if _world.is_running() and is_multiplayer_authority():
		age += 1
		position += Vector3(1, 2, -1) * delta
		rotate(Vector3(0, 0.6, 0.8), delta)
