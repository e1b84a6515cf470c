extends Node2D
## A player's own, spawned by the host. It spawns a pet in turn.

const Pet := preload("res://tests/world/pet.tscn")

var steps := 0

@onready var _world: Node = $"../.."


func _enter_tree() -> void:
	set_multiplayer_authority(name.to_int())


func describe() -> Dictionary:
	return {"steps": steps, "pose": [position.x / 40.0, position.y / 40.0, cos(rotation), sin(rotation)]}


func _physics_process(delta: float) -> void:
	if not _world.is_running() or name != str(multiplayer.get_unique_id()):
		return
	steps += 1
	rotation += delta
	position += transform.x * 100.0 * delta
	if steps == 1:
		add_child(Pet.instantiate(), true)
