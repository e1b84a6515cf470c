extends Node2D
## The rules. They run on the arena's authority, which is whoever is host.

const Coin := preload("res://demo/coin.tscn")
const Player := preload("res://demo/player.tscn")
const FIELD := Rect2(220, 40, 540, 400)
const COINS := 12
const REACH := 26.0

var _peer: MeshPeer

@onready var _coins: Node2D = $Coins
@onready var _players: Node2D = $Players


func start(peer: MeshPeer) -> void:
	_peer = peer
	peer.ended.connect(_clear.unbind(1))


func _physics_process(_delta: float) -> void:
	if not _peer or not _peer.is_host():
		return
	_seat_players()
	for player: Node2D in _players.get_children():
		for coin: Node2D in _coins.get_children():
			if coin.position.distance_to(player.position) < REACH:
				coin.free()
				player.score += 1
				player.cheer.rpc()
	if _coins.get_child_count() < COINS:
		var coin: Node2D = Coin.instantiate()
		coin.name = "Coin%d" % randi()
		coin.position = FIELD.position + FIELD.size * Vector2(randf(), randf())
		_coins.add_child(coin, true)


## Compares players with peers, so that a new host also catches up with whatever the last one missed.
func _seat_players() -> void:
	var ids := multiplayer.get_peers()
	ids.append(multiplayer.get_unique_id())
	for player in _players.get_children():
		if player.name.to_int() not in ids:
			player.free()
	for id in ids:
		if not _players.has_node(str(id)):
			var player := Player.instantiate()
			player.name = str(id)
			_players.add_child(player, true)


func _clear() -> void:
	for node in _players.get_children() + _coins.get_children():
		node.queue_free()
