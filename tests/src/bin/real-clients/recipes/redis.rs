use std::sync::{Mutex, PoisonError};

use redis::{Connection, RedisResult};

pub fn quit(connection: &Mutex<Connection>) -> RedisResult<()> {
    let mut connection = connection.lock().unwrap_or_else(PoisonError::into_inner);
    redis::cmd("QUIT").exec(&mut *connection)
}
