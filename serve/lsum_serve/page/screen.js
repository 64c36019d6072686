// What every part of the page needs: its elements, its state and its messages.

import { store, work } from "./work.js";

export const $ = (id) => document.getElementById(id);

export const server = { flag_kinds: {} }; // what page/server.json says of the server

export const usesModel = () => server.has_entailment && $("contradictions").checked;

export const say = (words) => ($("status").textContent = words);

/** Show an error, or with null take the last one away. */
export function fail(error) {
  $("error").textContent = error?.message ?? "";
  $("error").hidden = !error;
}

export function keep() {
  if (!store()) say("This browser will not keep your work if the page is loaded again.");
}

export function enter(state) {
  document.body.dataset.state = work.state = state;
}

/** Draw a part of the page again, and give the focus back to the control that had it. */
export function keepingFocus(draw) {
  const focused = document.activeElement;
  draw();
  if (focused.checkVisibility()) return;
  const again = [...document.querySelectorAll("[data-key]")].filter((each) => each.dataset.key === focused.dataset.key);
  const fallback = work.state === "editing" ? $("editor") : $("draft").querySelector('[aria-pressed="true"]') ?? $("count");
  (again.find((each) => each.checkVisibility()) ?? fallback).focus({ preventScroll: true });
}

let request = new AbortController();

/** Stop the draft or the check that is under way, and return the signal of the next. */
export function newRequest() {
  request.abort("replaced");
  return (request = new AbortController()).signal;
}

/** Leave the open request to end by itself, so that the server logs no lost client. */
export const releaseRequest = () => (request = new AbortController());

export const stopRequest = () => request.abort("stopped");
