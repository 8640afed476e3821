import { get, request } from "./api.js";
import { alertLine, h, remember } from "./dom.js";

// signInPage keeps the address, so that a link in a notification still leads to its approval.
export async function signInPage(onSignedIn) {
  const methods = await get("auth/methods");
  const error = alertLine();
  const token = h("input", { type: "password", name: "token", autocomplete: "current-password", required: true });
  async function submitted(event) {
    event.preventDefault();
    try {
      if (!/^[!-~]+$/.test(token.value.trim())) throw new Error("the token is not known");
      await request("POST", "auth/sign-in", { headers: { Authorization: `Bearer ${token.value.trim()}` } });
      onSignedIn();
    } catch (refusal) {
      error.show(refusal);
    }
  }
  const leave = () => location.hash && remember("sessionStorage", "return", location.hash);
  error.show(methods.failure && { message: methods.failure });
  return h("main.door", null, h("div.card", null,
    h("img", { src: "console/icon.svg", alt: "", width: 44, height: 44 }),
    h("h1", null, "Sign in to Perdure"), error,
    methods.oidc && h("a.button.primary.wide", { href: "auth/oidc", onclick: leave }, "Continue with single sign-on"),
    methods.oidc && methods.token && h("p.dim", null, "or"),
    (methods.token || !methods.oidc) && h("form", { onsubmit: submitted },
      h("label", null, "Access token", token), h(methods.oidc ? "button.wide" : "button.primary.wide", { type: "submit" }, "Sign in"))));
}
