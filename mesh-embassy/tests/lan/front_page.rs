// Included by the crate's front page, to run its game on embassy's executor beside a second board.

mod ethernet {
    include!("support/ethernet.rs");
}

mod executor {
    include!("support/executor.rs");
}

thread_local! {
    static PENDER: std::cell::Cell<Option<std::task::Waker>> = const { std::cell::Cell::new(None) };
}

#[unsafe(export_name = "__pender")]
fn pender(_: *mut ()) {
    PENDER.take().into_iter().for_each(std::task::Waker::wake);
}

fn leak<T>(value: T) -> &'static mut T {
    Box::leak(Box::new(value))
}

fn run() {
    let (mut tasks, switch) = (executor::Executor::default(), ethernet::Switch::new(Default::default()));
    let [ours, theirs] = [1, 2].map(|host| {
        let address = embassy_net::Ipv4Cidr::new([10, 0, 0, host].into(), 24);
        let config = embassy_net::StaticConfigV4 { address, gateway: None, dns_servers: [].into() };
        let (config, sockets) =
            (embassy_net::Config::ipv4_static(config), embassy_net::StackResources::<3>::new());
        let (stack, mut runner) = embassy_net::new(switch.connect(), config, leak(sockets), host.into());
        tasks.spawn(async move { runner.run().await });
        stack
    });

    let embassy = &*leak(embassy_executor::raw::Executor::new(std::ptr::null_mut()));
    tasks.spawn(std::future::poll_fn(|context| {
        PENDER.set(Some(context.waker().clone()));
        // SAFETY: only this task polls it.
        unsafe { embassy.poll() };
        std::task::Poll::Pending
    }));
    tasks.spawn(async move { play(embassy.spawner(), ours, Seed::from_bytes([1; 32])).await.unwrap() });

    let mut settings = Settings::new("hello/1", Security::Open);
    settings.limits = LIMITS;
    let memory = leak([MaybeUninit::uninit(); MEMORY_BYTES]);
    let session = Session::new_in(memory, &settings, Seed::from_bytes([2; 32]), mesh_embassy::now()).unwrap();
    let (config, resources) = (Config::for_session(7777, &LIMITS), leak(Resources::<DATAGRAM_BYTES>::new()));
    let (mesh, mut runner) = mesh_embassy::new(theirs, session, config, resources).unwrap();
    tasks.spawn(async move { runner.run().await });
    let friend = tasks.spawn(async move {
        theirs.wait_config_up().await;
        mesh.gather("kitchen").unwrap();
        loop {
            match mesh.next_event(&mut [0; Session::event_bytes(&LIMITS)]).await.unwrap() {
                Event::Message { from, bytes, .. } => {
                    mesh.send(from, Channel::Reliable(0), bytes).await.unwrap()
                }
                Event::ValueChanged { key: "greeter", .. } => break,
                _ => {}
            }
        }
    });

    assert!(tasks.run(embassy_time::Instant::from_secs(20), |tasks| tasks.is_finished(friend)));
}
