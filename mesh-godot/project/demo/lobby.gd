extends VBoxContainer
## The ways into a session.

signal started(peer: MeshPeer)

const PORT := 7777

@onready var _address: LineEdit = $Address
@onready var _code: LineEdit = $Code
@onready var _status: Label = $Status


func _host() -> void:
	var peer := MeshPeer.new()
	var error := peer.create_server(PORT)
	if error == OK and _code.text:
		error = peer.open_room(_address.text, _code.text)
	_start(peer, error)


func _join() -> void:
	var peer := MeshPeer.new()
	if _code.text:
		_start(peer, peer.join_room(_address.text, _code.text))
	else:
		_start(peer, peer.create_client(_address.text, PORT))


func _join_local() -> void:
	var peer := MeshPeer.new()
	_start(peer, peer.join_local(PORT))


func _start(peer: MeshPeer, error: Error) -> void:
	if error != OK:
		_status.text = error_string(error)
		return
	multiplayer.multiplayer_peer = peer
	peer.ended.connect(_on_ended)
	hide()
	started.emit(peer)


func _on_ended(reason: String) -> void:
	multiplayer.multiplayer_peer = OfflineMultiplayerPeer.new()
	_status.text = reason.capitalize()
	show()
