const slider = document.getElementById("size");
slider?.addEventListener("input", () => {
  const chosen = Number(slider.value);
  document.querySelectorAll(".stop").forEach((stop, at) => { stop.hidden = at !== chosen; });
  document.querySelectorAll("#curve circle").forEach((dot, at) => dot.classList.toggle("on", at === chosen));
});

for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", () => {
    // The clipboard API is closed to a page in a notebook's frame, but copying a selection is not.
    getSelection().selectAllChildren(button.nextElementSibling);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    setTimeout(() => { button.textContent = "Copy"; }, 2000);
  });
}
