use std::{io, net::TcpListener};

use actix_web::{App, HttpServer, web::ServiceConfig};
use teardown_core::worker::Task;

pub fn serve(listener: TcpListener, routes: fn(&mut ServiceConfig)) -> io::Result<Task> {
    let server = HttpServer::new(move || App::new().configure(routes))
        .shutdown_timeout(u64::MAX)
        .listen(listener)?;
    Ok(Task::spawn("http", |stop| {
        server.shutdown_signal(stop.stopped()).run()
    }))
}
