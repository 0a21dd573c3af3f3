// V8's serialization, with each typed array padded to where it can be used in place. Node would copy most of them.
import { DefaultSerializer, Deserializer } from "node:v8";

const ARRAYS = [Uint16Array, Uint32Array, Int32Array, Float64Array];
const ALIGNMENT = 8;

type Column = InstanceType<(typeof ARRAYS)[number]>;

/** The arrays come first, then the rest, and last where the rest starts. */
export function serialize(value: unknown): Buffer {
  const parts: Uint8Array[] = [];
  let offset = 0;
  const serializer: DefaultSerializer = Object.assign(new DefaultSerializer(), {
    _writeHostObject(column: Column): void {
      const kind = ARRAYS.findIndex((each) => column instanceof each);
      for (const number of [kind, offset, column.length]) serializer.writeUint32(number);
      const padding = new Uint8Array(-column.byteLength & (ALIGNMENT - 1));
      parts.push(new Uint8Array(column.buffer, column.byteOffset, column.byteLength), padding);
      offset += column.byteLength + padding.length;
    },
  });
  serializer.writeHeader();
  serializer.writeValue(value);
  const end = Buffer.alloc(4);
  end.writeUInt32LE(offset);
  return Buffer.concat([...parts, serializer.releaseBuffer(), end]);
}

/** The data must start at an aligned place of its buffer, as that of a file does. */
export function deserialize(data: Buffer): unknown {
  const deserializer: Deserializer = Object.assign(
    new Deserializer(data.subarray(data.readUInt32LE(data.length - 4))),
    {
      _readHostObject(): Column | undefined {
        const [kind, offset, length] = [
          deserializer.readUint32(),
          deserializer.readUint32(),
          deserializer.readUint32(),
        ];
        const Kind = ARRAYS[kind];
        return Kind && new Kind(data.buffer as ArrayBuffer, data.byteOffset + offset, length);
      },
    },
  );
  deserializer.readHeader();
  return deserializer.readValue();
}
