extends Node3D
## Keeps three crates for good, and a fourth that is replaced twice a second.

const Crate := preload("res://tests/world/crate.tscn")

var _readied := 0

@onready var _spawner: MultiplayerSpawner = $Spawner
@onready var _world: Node = $"../.."


func _ready() -> void:
	_readied += 1
	_spawner.spawn_function = _make_crate


func describe() -> Dictionary:
	return {"readied": _readied}


func _physics_process(_delta: float) -> void:
	if not _world.is_running() or not is_multiplayer_authority():
		return
	var crates := get_child_count() - 1
	if crates < 3:
		_spawner.spawn({"name": "Lasting%d" % crates, "contents": randi()})
	elif _world.ticks % 30 == 0:
		if crates > 3:
			get_child(-1).queue_free()
		_spawner.spawn({"name": "Passing%d" % _world.ticks, "contents": randi()})


func _make_crate(data: Dictionary) -> Node:
	var crate := Crate.instantiate()
	crate.name = data.name
	crate.contents = data.contents
	return crate
