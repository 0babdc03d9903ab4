use std::time::Duration;

use redis::RedisResult;
use redis::aio::MultiplexedConnection;
use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
pub struct Cache {
    #[teardown(await_termination = quit(&mut connection, remaining).await)]
    pub connection: MultiplexedConnection,
}

async fn quit(connection: &mut MultiplexedConnection, time: Duration) -> RedisResult<()> {
    // The connection's own limit would end the wait early.
    connection.set_response_timeout(time);
    redis::cmd("QUIT").exec_async(connection).await
}
