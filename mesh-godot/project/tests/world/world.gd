extends Node
## A game with every kind of replicated node: placed, spawned from a scene, spawned by a function, and nested in a
## spawned node; under the host's authority and under a guest's. It stands still while the table has "frozen".

const Level := preload("res://tests/world/level.tscn")
const Avatar := preload("res://tests/world/avatar.tscn")
const BEAT_TICKS := 15

var ticks := 0

var _peer: MeshPeer
var _signals: Array[String] = []
## By sender, how many of each RPC have arrived.
var _beats: Dictionary[int, int] = {}
var _echoes: Dictionary[int, int] = {}
var _spawned: Array[String] = []

@onready var _nodes: Node = $Spawned


func start(peer: MeshPeer) -> void:
	_peer = peer
	multiplayer.multiplayer_peer = peer
	multiplayer.connected_to_server.connect(_on_connected)
	multiplayer.server_disconnected.connect(func() -> void: _signals.append("disconnected"))
	multiplayer.peer_connected.connect(_on_peer_connected)
	multiplayer.peer_disconnected.connect(_on_peer_disconnected)
	peer.host_changed.connect(func(id: int) -> void: _signals.append("host %d" % id))
	peer.presence_changed.connect(_on_presence_changed)
	peer.ended.connect(func(reason: String) -> void: _signals.append("ended " + reason))
	$Spawner.spawned.connect(func(node: Node) -> void: _spawned.append(str(node.name)))
	if peer.is_host():
		_nodes.add_child(Level.instantiate(), true)
		_on_peer_connected(1)


func is_running() -> bool:
	return _peer and _peer.get_host_id() and not _peer.get_value("frozen")


## "scene" is what all peers must agree on once frozen. The rest is this peer's own.
func describe() -> Dictionary:
	var scene := {"ticks": ticks, "authority": get_multiplayer_authority(), "nodes": {}}
	var own := {}
	for node in _nodes.find_children("*", "", true, false):
		if node.has_method("describe"):
			var path := str(_nodes.get_path_to(node))
			scene.nodes[path] = node.describe()
			scene.nodes[path].authority = node.get_multiplayer_authority()
			own[path] = str(node.get_instance_id())
	return {
		"id": _peer.get_unique_id(),
		"host": _peer.get_host_id(),
		"peers": multiplayer.get_peers(),
		"frozen": _peer.get_value("frozen") == true,
		"scene": scene,
		"instances": own,
		"signals": _signals,
		"beats": _beats,
		"echoes": _echoes,
		"spawned": _spawned,
	}


func _physics_process(_delta: float) -> void:
	if is_running() and is_multiplayer_authority():
		ticks += 1
		if ticks % BEAT_TICKS == 0:
			_beat.rpc()


@rpc("authority", "call_remote", "reliable", 2)
func _beat() -> void:
	_count(_beats)
	_echo.rpc_id(get_multiplayer_authority())


@rpc("any_peer", "call_remote", "reliable")
func _echo() -> void:
	_count(_echoes)


func _count(counts: Dictionary[int, int]) -> void:
	var sender := multiplayer.get_remote_sender_id()
	counts[sender] = counts.get(sender, 0) + 1


func _on_connected() -> void:
	_signals.append("connected")
	_echo.rpc_id(get_multiplayer_authority())


func _on_presence_changed(id: int, responsive: bool) -> void:
	_signals.append("%s %d" % ["heard" if responsive else "silent", id])


func _on_peer_connected(id: int) -> void:
	if is_multiplayer_authority():
		var avatar := Avatar.instantiate()
		avatar.name = str(id)
		_nodes.add_child(avatar, true)


func _on_peer_disconnected(id: int) -> void:
	_signals.append("left %d" % id)
	if is_multiplayer_authority():
		_nodes.get_node(str(id)).queue_free()
