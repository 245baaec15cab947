import { DefaultPayloadConverter, type Payload } from '@temporalio/common';

/** A signal whose payload cannot be decoded would fail every task of its workflow. Here it is merely malformed. */
class TolerantPayloadConverter extends DefaultPayloadConverter {
  override fromPayload<T>(payload: Payload): T {
    try {
      return super.fromPayload(payload);
    } catch {
      return 'an unreadable payload' as T;
    }
  }
}

export const payloadConverter = new TolerantPayloadConverter();
