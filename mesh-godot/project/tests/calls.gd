extends SceneTree
## Every call and signal, with several peers in one process. Each has a branch of the tree and an API of its own.

const PORT := 7800
const LOOPBACK := "127.0.0.1"
const PATIENCE_MSEC := 30_000
const RELIABLE := MultiplayerPeer.TRANSFER_MODE_RELIABLE


class Player extends Node:
	var peer := MeshPeer.new()
	var api := SceneMultiplayer.new()
	var heard: Array[Array] = []

	func _init() -> void:
		peer.ended.connect(func(reason: String) -> void: heard.append(["ended", reason]))
		peer.write_failed.connect(func(key: String, reason: String) -> void: heard.append([reason, key]))
		peer.value_changed.connect(func(key: String, value: Variant) -> void: heard.append([key, value]))
		peer.room_opened.connect(func() -> void: heard.append(["opened"]))
		peer.room_failed.connect(func(reason: String) -> void: heard.append(["room", reason]))
		api.connection_failed.connect(func() -> void: heard.append(["failed"]))
		api.peer_packet.connect(func(from: int, bytes: PackedByteArray) -> void: heard.append([from, bytes]))


class Greeter extends Node:
	var greeted := 0

	@rpc("any_peer", "reliable")
	func greet() -> void:
		greeted += 1


## Keeps every error that is logged, so that one which no test expects fails the run.
class Errors extends Logger:
	var messages: Array[String] = []

	func _log_error(_function: String, _file: String, _line: int, code: String, rationale: String,
			_notify: bool, _type: int, _backtraces: Array[ScriptBacktrace]) -> void:
		messages.append(code + rationale)


var _errors := Errors.new()
var _players: Array[Player] = []
var _failed := false


func _initialize() -> void:
	Engine.max_fps = 120
	OS.add_logger(_errors)
	await process_frame
	var passed := 0
	for method in get_method_list():
		if method.name.begins_with("test_") and not _failed:
			print(method.name)
			await call(method.name)
			check(_errors.messages.is_empty(), "no error is logged")
			while _players:
				var player: Player = _players.pop_back()
				player.peer.close()
				player.free()
			passed += 1
	OS.remove_logger(_errors)
	if not _failed:
		print("passed %d tests of calls and signals" % passed)
	quit(int(_failed))


func check(holds: bool, what: String) -> void:
	if not holds and not _failed:
		printerr("FAILED: ", what)
		_failed = true


func eventually(condition: Callable, what: String) -> void:
	var deadline := Time.get_ticks_msec() + PATIENCE_MSEC
	while not _failed and not condition.call():
		check(Time.get_ticks_msec() < deadline, what)
		await process_frame


func hears(player: Player, event: Array) -> void:
	await eventually(func() -> bool: return event in player.heard, "a peer hears %s" % [event])


func logged(text: String) -> void:
	check(_errors.messages.size() == 1 and text in _errors.messages[0], "one error says '%s'" % text)
	_errors.messages.clear()


func refused(result: Error, expected: Error, text: String) -> void:
	check(result == expected, "'%s' comes with error %d, not %d" % [text, expected, result])
	logged(text)


## A new peer with these properties, which has made this call.
func start(method: String, arguments: Array, properties := {}) -> Player:
	var player := Player.new()
	_players.append(player)
	root.add_child(player, true)
	set_multiplayer(player.api, player.get_path())
	for property: String in properties:
		player.peer.set(property, properties[property])
	check(player.peer.callv(method, arguments) == OK, method)
	player.api.multiplayer_peer = player.peer
	return player


func session(players: int) -> void:
	start("create_server", [PORT])
	for guest in players - 1:
		start("create_client", [LOOPBACK, PORT])
	for player in _players:
		await eventually(func() -> bool: return player.api.get_peers().size() == players - 1, "all meet")


func noise(size: int) -> PackedByteArray:
	return Crypto.new().generate_random_bytes(size)


func test_bad_arguments_are_errors() -> void:
	var peer := MeshPeer.new()
	refused(peer.create_server(70000), ERR_INVALID_PARAMETER, "not a port")
	refused(peer.create_server(PORT, 1), ERR_INVALID_PARAMETER, "max_players")
	refused(peer.create_client(LOOPBACK, 0), ERR_INVALID_PARAMETER, "not a port")
	refused(peer.create_client("127.0.0.1:port", PORT), ERR_CANT_RESOLVE, "127.0.0.1:port")
	refused(peer.create_client("::1", PORT), ERR_CANT_RESOLVE, "bind_ip")
	refused(peer.join_room(LOOPBACK, ""), ERR_INVALID_PARAMETER, "out of range")
	refused(peer.set_value("key", 1), ERR_UNCONFIGURED, "not in a session")
	refused(peer.put_packet([1]), ERR_UNCONFIGURED, "not in a session")
	peer.host_timeout = NAN
	refused(peer.create_server(PORT), ERR_INVALID_PARAMETER, "host_timeout")
	peer.bind_ip = "here"
	refused(peer.create_server(PORT), ERR_INVALID_PARAMETER, "bind_ip")
	peer.poll()
	peer.close()
	check(peer.get_value("key") == null and peer.get_keys().is_empty() and not peer.is_host(), "it is idle")

	await session(2)
	var host := _players[0]
	var guest := _players[1]
	refused(MeshPeer.new().create_server(PORT), ERR_CANT_CREATE, "in use")
	refused(host.peer.create_server(0), ERR_ALREADY_IN_USE, "close it first")
	refused(guest.peer.open_room(LOOPBACK, "code"), ERR_UNAUTHORIZED, "only the host")
	refused(guest.api.send_bytes([1], 1, RELIABLE, 8), ERR_INVALID_PARAMETER, "channel")
	refused(guest.api.send_bytes(noise(4_000_000), 1), ERR_INVALID_PARAMETER, "4000000 bytes")
	refused(host.peer.set_value("key", noise(1000)), ERR_INVALID_PARAMETER, "too large")
	refused(host.peer.set_value("key", {"deep": [host]}), ERR_INVALID_PARAMETER, "no object")
	var circle: Array = []
	circle.append(circle)
	refused(host.peer.set_value("key", circle), ERR_INVALID_PARAMETER, "must be small")
	circle.clear()

	host.add_child(MeshMotion.new())
	logged("Node2D or a Node3D")
	var body := Node2D.new()
	body.position.x = INF
	body.add_child(MeshMotion.new())
	host.add_child(body)
	await create_timer(0.3).timeout
	logged("infinite")


func test_packets_keep_their_mode_and_channel() -> void:
	var host := MeshPeer.new()
	var guest := MeshPeer.new()
	host.create_server(0)
	guest.create_client(LOOPBACK, host.get_local_port())
	var polled := func(condition: Callable) -> bool:
		host.poll()
		guest.poll()
		return condition.call()
	await eventually(polled.bind(func() -> bool: return guest.get_host_id() == 1), "they meet")
	for mode: MultiplayerPeer.TransferMode in 3:
		for channel: int in [0, 3, 7]:
			for size: int in [1, 1350, 5000]:
				var bytes := noise(size)
				guest.transfer_mode = mode
				guest.transfer_channel = channel
				guest.put_packet(bytes)
				await eventually(polled.bind(host.get_available_packet_count), "a packet arrives")
				var got := [host.get_packet_peer(), host.get_packet_mode(), host.get_packet_channel()]
				check(got == [guest.get_unique_id(), mode, channel] and host.get_packet() == bytes, "it is as sent")


func test_ordered_packets_of_one_frame_all_arrive() -> void:
	await session(2)
	for number in 20:
		_players[0].api.send_bytes([number], 0, MultiplayerPeer.TRANSFER_MODE_UNRELIABLE_ORDERED)
	await eventually(func() -> bool: return _players[1].heard.size() == 20, "all arrive")


func test_a_burst_beyond_every_queue_arrives_in_order() -> void:
	await session(2)
	var sent: Array[Array] = [[1, noise(3_000_000)]]
	for number in 3000:
		sent.append([1, var_to_bytes(number)])
	for packet in sent:
		check(_players[0].api.send_bytes(packet[1]) == OK, "a packet is taken")
	await eventually(func() -> bool: return _players[1].heard == sent, "all arrive")


func test_a_guests_rpc_waits_for_its_node() -> void:
	await session(3)
	var greeters: Array[Greeter] = [Greeter.new(), Greeter.new()]
	for greeter in greeters:
		greeter.name = "Greeter"
	_players[1].add_child(greeters[0])
	greeters[0].greet.rpc_id(_players[2].api.get_unique_id())
	await create_timer(0.3).timeout
	_players[2].add_child(greeters[1])
	await eventually(func() -> bool: return greeters[1].greeted == 1, "the RPC arrives")


func test_the_table_is_agreed() -> void:
	await session(2)
	var value := {"name": "[b]Zoë[/b]", "at": Vector2(1, 2), "bag": [1, 2.5]}
	_players[1].peer.set_value("hero", value)
	await hears(_players[0], ["hero", value])
	for player in _players:
		player.peer.set_value_if("kart", null, player.api.get_unique_id())
	await hears(_players[1], ["conflict", "kart"])
	_players[0].peer.set_value("hero", null)
	await hears(_players[1], ["hero", null])
	var late := start("create_client", [LOOPBACK, PORT])
	await hears(late, ["kart", 1])
	check(Array(late.peer.get_keys()) == ["kart"] and late.peer.get_value("kart") == 1, "a joiner has the table")


func test_a_failed_join_says_why() -> void:
	var locked := {"password": "sesame"}
	var host := start("create_server", [PORT, 2], locked)
	var stranger := start("create_client", [LOOPBACK, PORT], {"password": "barley"})
	await hears(stranger, ["ended", "wrong_key"])
	await hears(stranger, ["failed"])
	await hears(start("create_client", [LOOPBACK, PORT], {"application": "other"}), ["ended", "wrong_application"])
	await hears(start("join_local", [PORT + 1]), ["ended", "no_answer"])
	await hears(start("join_room", [LOOPBACK, "nobody"]), ["ended", "unknown_room"])
	host.peer.refuse_new_connections = true
	await eventually(func() -> bool: return host.peer.refuse_new_connections, "it closes")
	await hears(start("create_client", [LOOPBACK, PORT], locked), ["ended", "closed"])
	host.peer.refuse_new_connections = false
	await eventually(func() -> bool: return not host.peer.refuse_new_connections, "it opens")
	await eventually(start("create_client", [LOOPBACK, PORT], locked).peer.get_host_id, "a friend joins")
	await hears(start("create_client", [LOOPBACK, PORT], locked), ["ended", "full"])


func test_a_room_has_one_holder() -> void:
	var first := start("create_server", [0])
	first.peer.open_room(LOOPBACK + ":7778", "red fox")
	await hears(first, ["opened"])
	var second := start("create_server", [0])
	second.peer.open_room(LOOPBACK, "Red Fox")
	await hears(second, ["room", "taken"])


func test_ipv6() -> void:
	start("create_server", [PORT], {"bind_ip": "::"})
	await eventually(start("create_client", ["::1", PORT], {"bind_ip": "::"}).peer.get_host_id, "it joins")


func test_a_kicked_peer_reads_its_last_packet_and_can_join_again() -> void:
	await session(3)
	var kicked := _players[1]
	var id := kicked.api.get_unique_id()
	kicked.peer.ended.connect(func(_reason: String) -> void:
		kicked.peer.create_client(LOOPBACK, PORT)
		kicked.api.multiplayer_peer = kicked.peer)
	_players[0].api.send_bytes([42], id)
	_players[0].peer.disconnect_peer(id)
	await hears(kicked, ["ended", "kicked"])
	check(kicked.heard[0] == [1, PackedByteArray([42])], "the packet came first")
	for player: Player in [_players[0], _players[2]]:
		var met := func() -> bool: return kicked.api.get_unique_id() in player.api.get_peers()
		await eventually(func() -> bool: return met.call() and id not in player.api.get_peers(), "it is back, anew")


func test_authority_goes_back_to_one_after_the_session() -> void:
	await session(2)
	var guest := _players[1]
	_players[0].api.send_bytes([7])
	_players[0].peer.close()
	await eventually(guest.is_multiplayer_authority, "the guest takes over")
	check([1, PackedByteArray([7])] in guest.heard, "the host's last packet arrived")
	check(root.get_multiplayer_authority() == 1, "nodes of another API are left alone")
	guest.peer.close()
	check(guest.get_multiplayer_authority() == 1, "the node is as it was")


func test_a_node_that_the_new_host_never_had_is_despawned() -> void:
	await session(3)
	var spawners: Array[MultiplayerSpawner] = []
	for player in _players:
		var spawner := MultiplayerSpawner.new()
		spawner.spawn_path = ^"."
		spawner.spawn_function = _make_secret
		spawner.despawned.connect(func(_node: Node) -> void: player.heard.append(["despawned"]))
		player.add_child(spawner, true)
		spawners.append(spawner)
	for at: int in [1, 2]:
		spawners[0].spawn(_players[at].api.get_unique_id())
		await eventually(spawners[at].get_child_count, "a guest has its secret")
	_players[0].peer.close()
	await eventually(func() -> bool: return _players[1].peer.get_host_id() != 1, "there is a new host")
	var heir := 1 if _players[1].peer.get_host_id() == _players[1].api.get_unique_id() else 2
	await hears(_players[3 - heir], ["despawned"])
	check(spawners[heir].get_child_count() == 1 and spawners[3 - heir].get_child_count() == 0, "the heir's is left")


func _make_secret(viewer: int) -> Node:
	var secret := Node.new()
	var synchronizer := MultiplayerSynchronizer.new()
	synchronizer.replication_config = SceneReplicationConfig.new()
	synchronizer.public_visibility = false
	synchronizer.set_visibility_for(viewer, true)
	secret.name = str(viewer)
	secret.add_child(synchronizer, true)
	return secret


func test_a_peer_may_be_dropped_inside_its_own_signal() -> void:
	await session(2)
	var guest := _players[1]
	var dropped: WeakRef = weakref(guest.peer)
	guest.peer.host_changed.connect(func(_id: int) -> void: guest.api.multiplayer_peer = null)
	guest.peer = MeshPeer.new()
	_players[0].peer.close()
	await eventually(func() -> bool: return dropped.get_ref() == null, "the peer is freed")
	await eventually(func() -> bool: return guest.get_multiplayer_authority() == 1, "its nodes are given back")


func test_motion_follows_authority_and_teleports() -> void:
	await session(2)
	var bodies: Array[Node3D] = [Node3D.new(), Node3D.new()]
	for at in 2:
		bodies[at].name = "Body"
		bodies[at].add_child(MeshMotion.new(), true)
		_players[at].add_child(bodies[at])
	var start_msec := Time.get_ticks_msec()
	await eventually(func() -> bool:
		bodies[0].position.x = 3.0 * (Time.get_ticks_msec() - start_msec) / 1000.0
		return bodies[1].get_child(0).get_velocity().distance_to(Vector3(3, 0, 0)) < 0.3, "the velocity is known")

	for body in bodies:
		body.set_multiplayer_authority(_players[1].api.get_unique_id())
	bodies[1].position.y = 5.0
	await eventually(func() -> bool: return absf(bodies[0].position.y - 5.0) < 0.05, "the new authority moves it")
	bodies[1].position.z = 1000.0
	bodies[1].get_child(0).teleport()
	await eventually(func() -> bool: return bodies[0].position.z > 1.0, "it goes")
	check(absf(bodies[0].position.z - 1000.0) < 0.05, "it goes in one step")
