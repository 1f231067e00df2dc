// A whole worker: it answers each job with its payload. docs/workers.md has the protocol.
const link = new (require("node:net").Socket)({ fd: 3 });

/** @type {(kind: string, id: number, body: Buffer) => Buffer[]} */
const frame = (kind, id, body) => {
  const prefix = Buffer.alloc(13, 0); // Kind, id, size of the headers, size of the body.
  prefix.write(kind);
  prefix.writeUInt32BE(id, 1);
  prefix.writeUInt32BE(body.length, 9);
  return [prefix, body];
};

link.write(frame("H", 1, Buffer.alloc(0))[0]); // Hello, in version 1. Load what you need before it.
/** @type {Buffer | null} */
let prefix = null;
link.on("readable", () => {
  const replies = [];
  while ((prefix ??= link.read(13))) {
    const size = prefix.readUInt32BE(5) + prefix.readUInt32BE(9);
    const rest = size ? link.read(size) : Buffer.alloc(0);
    if (!rest) break;
    const payload = rest.subarray(prefix.readUInt32BE(5));
    if ("jJ".includes(prefix.toString("ascii", 0, 1))) {
      replies.push(...frame("R", prefix.readUInt32BE(1), payload));
    }
    prefix = null;
  }
  if (replies.length) link.write(Buffer.concat(replies));
});
