export const byId = (id) => document.getElementById(id);

// element is the only way that the console shows data. Strings become text nodes, never markup.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const note = (...children) => element('span', { className: 'note' }, ...children);

// isolated keeps right-to-left text in an id from reordering its surroundings.
export const isolated = (text) => element('bdi', {}, text);

export const link = (text, onclick, ariaLabel = null) =>
  element('button', { type: 'button', className: 'link', onclick, ariaLabel }, isolated(text));

// attempt runs an action, and shows its failure in the form that it belongs to.
export async function attempt(form, action) {
  const output = form.querySelector('output');
  output.value = '';
  try {
    await action();
  } catch (error) {
    if (error.name !== 'AbortError') output.value = error.message;
  }
}

export function onSubmit(id, action) {
  const form = byId(id);
  let busy = false; // a double click must not post twice
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    await attempt(form, action);
    busy = false;
  });
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
