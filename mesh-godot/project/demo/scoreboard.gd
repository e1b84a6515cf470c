extends Label
## The scores, and a count of lost hosts that is kept in the shared table.

var _peer: MeshPeer

@onready var _players: Node2D = $"../Arena/Players"


func start(peer: MeshPeer) -> void:
	_peer = peer
	peer.host_changed.connect(_on_host_changed.unbind(1))


func _process(_delta: float) -> void:
	if not _peer or not _peer.get_host_id():
		text = ""
		return
	var lines: PackedStringArray = ["Hosts lost: %d" % _hosts_lost(), ""]
	for player in _players.get_children():
		var id := player.name.to_int()
		var you := " (you)" if id == multiplayer.get_unique_id() else ""
		var host := " (host)" if id == _peer.get_host_id() else ""
		lines.append("Player %03d: %d%s%s" % [id % 1000, player.score, you, host])
	text = "\n".join(lines)


func _hosts_lost() -> int:
	var count: Variant = _peer.get_value("hosts lost")
	return count if count is int else 0


func _on_host_changed() -> void:
	if _peer.is_host():
		_peer.set_value("hosts lost", _hosts_lost() + 1)
