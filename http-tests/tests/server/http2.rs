//! An HTTP/2 caller that answers pings and opens its window only when the test says so.

use std::io::Read;
use std::net::SocketAddr;

use crate::http1;

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const PING: u8 = 6;
pub const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;

pub const END_STREAM: u8 = 1;
const ACK: u8 = 1;
pub const END_HEADERS: u8 = 4;

pub const PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

pub struct Http2Caller {
    pub socket: http1::Caller,
    /// The settings that the server began with.
    pub settings: Vec<u8>,
    pub go_aways: usize,
    next_stream: u32,
}

pub struct Frame {
    pub flags: u8,
    pub payload: Vec<u8>,
}

impl Http2Caller {
    pub fn connect(address: SocketAddr) -> Self {
        let mut socket = http1::Caller::connect(address);
        socket.send(PREFACE);
        Self::after_preface(socket)
    }

    pub fn after_preface(socket: http1::Caller) -> Self {
        let mut caller = Self {
            socket,
            settings: Vec::new(),
            go_aways: 0,
            next_stream: 1,
        };
        caller.send(SETTINGS, 0, 0, &[]);
        caller.settings = caller.next_of(SETTINGS).payload;
        caller.send(SETTINGS, ACK, 0, &[]);
        caller
    }

    pub fn send(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
        let length = &u32::try_from(payload.len()).unwrap().to_be_bytes()[1..];
        (self.socket).send([length, &[kind, flags], &stream.to_be_bytes(), payload].concat());
    }

    /// Sends a head with those flags, and returns its stream.
    pub fn open(&mut self, path: &str, flags: u8) -> u32 {
        // In HPACK's static table, 2 is `:method: GET`, 6 `:scheme: http`, 1 `:authority` and 4 `:path`.
        let length = u8::try_from(path.len()).unwrap();
        let head = [&[0x82, 0x86, 1, 1, b'a', 4, length], path.as_bytes()].concat();
        let stream = self.next_stream;
        self.next_stream += 2;
        self.send(HEADERS, END_HEADERS | flags, stream, &head);
        stream
    }

    pub fn request(&mut self, path: &str) -> u32 {
        self.open(path, END_STREAM)
    }

    pub fn get(&mut self, path: &str) -> String {
        self.request(path);
        self.body()
    }

    pub fn body(&mut self) -> String {
        let mut body = Vec::new();
        loop {
            let frame = self.next_of(DATA);
            body.extend(frame.payload);
            if frame.flags & END_STREAM != 0 {
                return String::from_utf8(body).unwrap();
            }
        }
    }

    pub fn open_window(&mut self, stream: u32, bytes: u32) {
        self.send(WINDOW_UPDATE, 0, 0, &bytes.to_be_bytes());
        self.send(WINDOW_UPDATE, 0, stream, &bytes.to_be_bytes());
    }

    pub fn answer_ping(&mut self) {
        let ping = self.next_of(PING);
        self.send(PING, ACK, 0, &ping.payload);
    }

    /// Skips frames of other kinds.
    pub fn next_of(&mut self, kind: u8) -> Frame {
        loop {
            let mut header = [0; 9];
            self.socket.0.read_exact(&mut header).unwrap();
            let [high, middle, low, found, flags, ..] = header;
            let mut payload = vec![0; u32::from_be_bytes([0, high, middle, low]) as usize];
            self.socket.0.read_exact(&mut payload).unwrap();
            self.go_aways += usize::from(found == GOAWAY);
            if found == kind {
                return Frame { flags, payload };
            }
        }
    }
}
