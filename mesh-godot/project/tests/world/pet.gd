extends Node
## Spawned by a guest, inside a node that the host spawned.


func _enter_tree() -> void:
	set_multiplayer_authority(get_parent().name.to_int())


func describe() -> Dictionary:
	return {}
