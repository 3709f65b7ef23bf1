// Runs guests to their verdict. One that asks a registry or DNS ends, and begins again with the replies, so that no
// thread waits for the network and every look-up goes through the review's port.
import { isForSecret, LeftOut, LookupRefused, outsideOf, type Review } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import { messageOf } from '@usher/basics';
import { Suspension } from '@usher/cel';
import { stringifyJson } from '@usher/json';
import type { HostCall, HostReply, WasmFault, WasmVerdict } from './calls.ts';
import { answerHostCall } from './host-calls.ts';
import type { CallWasm } from './ports.ts';

/** For one guest on one request. A call is needed for each image, or two. */
const MAX_HOST_CALLS = 128;
const MAX_REPLIES_LENGTH = 8 * 1024 * 1024;

/** Left for the guest's last run, so that a registry's timeout is reported as such. */
const LAST_RUN_MS = 250;

/** Policies that see the same request share its text. */
const texts = new WeakMap<AdmissionRequest, string>();

/** Kubewarden leaves null fields out, and Rego tells those from null ones. */
function textOf(request: AdmissionRequest): string {
  let text = texts.get(request);
  if (text === undefined) {
    text = stringifyJson(Object.fromEntries(Object.entries(request).filter(([, value]) => value !== null)));
    texts.set(request, text);
  }
  return text;
}

/** The guests of one hook on one request, which share the hook's time. */
export class Guests {
  /** Why a look-up got no answer. A refusal that follows may be due to that alone. */
  trouble: string | undefined;
  /** How many got none. */
  troubles = 0;

  readonly #deadline: number;

  constructor(
    private readonly review: Review,
    private readonly request: AdmissionRequest,
    private readonly call: CallWasm,
    private readonly timeoutMs: number,
  ) {
    this.#deadline = performance.now() + timeoutMs;
  }

  /** Rejects when no guest answers, and with LeftOut when the caller wants no look-ups. */
  async run(policy: string): Promise<WasmVerdict | WasmFault> {
    const { review, request } = this;
    let replies: HostReply[] = [];
    for (;;) {
      const timeoutMs = Math.min(this.timeoutMs, Math.ceil(this.#deadline - performance.now()));
      if (timeoutMs <= 0) throw new Error(this.trouble ?? "the review's time has run out");
      const call = { policy, request: textOf(request), timeoutMs, confidential: isForSecret(request), replies };
      const answer = await this.call(call, review.context);
      if (!('needs' in answer)) return answer;
      if (replies.length + answer.needs.length > MAX_HOST_CALLS)
        return { fault: `the guest made more than ${MAX_HOST_CALLS} different calls under oci and net` };
      replies = [...replies, ...(await Promise.all(answer.needs.map((each) => this.#reply(each))))];
      if (replies.reduce((sum, { payload, text }) => sum + payload.length + text.length, 0) > MAX_REPLIES_LENGTH)
        return { fault: "the guest's calls under oci and net are over the limit of 8 MiB" };
    }
  }

  async #reply(call: HostCall): Promise<HostReply> {
    for (;;) {
      try {
        const seconds = (this.#deadline - performance.now() - LAST_RUN_MS) / 1000;
        return { ...call, ok: true, text: answerHostCall(outsideOf(this.review, seconds), call) };
      } catch (thrown) {
        if (thrown instanceof LeftOut) throw thrown;
        if (thrown instanceof Suspension) {
          await thrown.promise;
          continue;
        }
        if (!(thrown instanceof LookupRefused)) {
          this.trouble ??= messageOf(thrown);
          this.troubles++;
        }
        return { ...call, ok: false, text: messageOf(thrown) };
      }
    }
  }
}
