extends SceneTree
## One process of `processes.py`. It prints its state as JSON, and obeys the lines that are added to a file.
##
##     godot -s tests/puppet.gd -- ORDERS_FILE

const REPORT_EVERY := 0.1

var _orders := OS.get_cmdline_user_args()[0]
var _obeyed := 0
var _since_report := 0.0
var _peer := MeshPeer.new()
var _scene: Node
var _describe := func() -> Dictionary: return {}
var _steering := false


func _initialize() -> void:
	Engine.max_fps = 60


func _process(delta: float) -> bool:
	_since_report += delta
	if _since_report > REPORT_EVERY:
		_since_report = 0.0
		var lines := FileAccess.get_file_as_string(_orders).split("\n", false)
		for line in lines.slice(_obeyed):
			var order: Array = JSON.parse_string(line)
			callv(order[0], order.slice(1))
		_obeyed = lines.size()
		print(JSON.stringify(_describe.call()))
	if _steering:
		_steer()
	return false


func _open(path: String) -> void:
	_scene = load(path).instantiate()
	root.add_child(_scene)


func world(method: String, arguments: Array) -> void:
	_open("res://tests/world/world.tscn")
	_peer.callv(method, arguments)
	_scene.start(_peer)
	_describe = _scene.describe


func set_value(key: String, value: Variant) -> void:
	_peer.set_value(key, value)


func open_room(server: String, code: String) -> void:
	_peer.open_room(server, code)


func stall(milliseconds: int) -> void:
	OS.delay_msec(milliseconds)


func demo(button: String) -> void:
	_open("res://demo/demo.tscn")
	_scene.get_node("Lobby/" + button).pressed.emit()
	_steering = true
	_describe = func() -> Dictionary: return {"board": _scene.get_node("Scoreboard").text}


## Holds the arrow keys that lead to the nearest coin.
func _steer() -> void:
	var ship: Node2D = _scene.get_node_or_null("Arena/Players/%d" % get_multiplayer().get_unique_id())
	var way := Vector2.INF
	for coin: Node2D in _scene.get_node("Arena/Coins").get_children() if ship else []:
		if (coin.position - ship.position).length() < way.length():
			way = coin.position - ship.position
	var pulls: Dictionary[String, float] = {"ui_left": -way.x, "ui_right": way.x, "ui_up": -way.y, "ui_down": way.y}
	for action in pulls:
		Input.action_press(action, 1.0 if pulls[action] > 10.0 else 0.0)


func manual(path: String, key: String) -> void:
	_scene = Node2D.new()
	_scene.name = "Main"
	_scene.set_script(load(path))
	root.add_child(_scene)
	var event := InputEventKey.new()
	event.keycode = OS.find_keycode_from_string(key)
	event.pressed = true
	root.push_input(event)
	_describe = func() -> Dictionary:
		var places := {}
		for player: Node2D in _scene.find_children("*", "Node2D", false, false):
			places[player.name] = [player.position.x, player.position.y]
		return places


func hold(action: String) -> void:
	Input.action_press(action)


func screenshot(path: String) -> void:
	await RenderingServer.frame_post_draw
	root.get_texture().get_image().save_png(path)
